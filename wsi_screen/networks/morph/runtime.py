from wsi_screen.networks.runtime.network import Network

__all__ = ["Network"]
