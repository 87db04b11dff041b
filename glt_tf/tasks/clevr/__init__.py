"""Questions about CLEVR's solids: CLEVR, CoGenT, CLEVR-Humans and CLOSURE."""
