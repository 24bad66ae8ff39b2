"""Training morph. `train.py` lists the stages."""
