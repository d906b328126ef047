"""One reader and writer for each file format, chosen through ``registry.FORMATS``."""
