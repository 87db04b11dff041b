"""Speed and memory measurements. Run them from the checkout, on an idle machine."""
