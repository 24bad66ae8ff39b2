"""From a recipe to a model folder. One loop (`loop`), and a task for each architecture."""
