from .._runner import main
from ._path import sitecustomize

if __name__ == "__main__":
    purpose = "Runs a program unchanged, and the processes it starts, with Penumbra's kernels as pytorch3d._C."
    main("pytorch3d", purpose, sitecustomize.add_finder)
