"""The store folder: its manifest, its sources, its caches and their locks."""
