"""Steps that settle what a token means by its neighbours. Each changes the tokens in place."""
