"""Any number of slides: finding them, and working through them in this process or on a Dask cluster."""
