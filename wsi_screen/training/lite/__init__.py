"""Training `lite`: fields -> crops -> losses on proposals, classes and morphology phrases -> calibration."""
