import cv2
import numpy as np

from wsi_screen.slides.focus import stacked


def test_planes_that_differ_by_noise_or_by_blur_alone_give_the_sharp_one_untouched(specimen):
    sharp = specimen[0][200:456, 300:556]
    noise = np.random.default_rng(0).normal(0, 2, (2, *sharp.shape))
    noisy = list((sharp + noise).clip(0, 255).astype(np.uint8))
    planes = [cv2.GaussianBlur(sharp, (0, 0), 3), *noisy]
    picture, usual, chosen = stacked(planes)
    assert usual > 0 and (chosen == usual).all() and (picture == planes[usual]).all()
