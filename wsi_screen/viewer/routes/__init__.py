"""What the page can ask of the server."""

from wsi_screen.viewer.routes import cohort, decisions, gallery, pixels, slide, teaching, vocabulary

ROUTERS = [module.router for module in (cohort, slide, gallery, pixels, decisions, vocabulary, teaching)]
