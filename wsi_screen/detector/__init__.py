"""The models.

Stage I (`networks`, `runtime`) needs an inference library; Stage II (`spm`, `head`) only NumPy.
"""
