"""Makes scenes, questions and programs in CLEVR's style, thousands at a time with NumPy."""
