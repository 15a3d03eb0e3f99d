from kith.settings.schema import Settings
from kith.settings.sources import load_settings

__all__ = ["Settings", "load_settings"]
