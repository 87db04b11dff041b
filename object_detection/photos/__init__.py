"""The open-vocabulary detector: OWL-ViT finds boxes, and SigLIP says more about each."""
