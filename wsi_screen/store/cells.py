from wsi_screen.store.table import BOX
from wsi_screen.store.table import Table as Cells

__all__ = ["BOX", "Cells"]
