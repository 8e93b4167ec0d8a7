import importlib

from .._runner import main

if __name__ == "__main__":
    purpose = "Runs a program unchanged, and the processes it starts, with penumbra.nvdiffrast as nvdiffrast.torch."
    main("nvdiffrast", purpose, lambda: importlib.import_module("nvdiffrast"))
