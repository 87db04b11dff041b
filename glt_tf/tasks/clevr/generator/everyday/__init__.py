"""Questions as people ask them, modelled on the training text of CLEVR-Humans.

Only `--task=humans` uses these. They would spoil CLOSURE's zero-shot setting.
"""
