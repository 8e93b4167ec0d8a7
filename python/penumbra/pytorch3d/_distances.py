"""Squared distances between points and simplices: triangles, [T, 3, 3], or segments, [E, 2, 3].

Each `_forward` gives the distances and the rows of what is nearest; `_array_` is for all pairs.
"""

from torch import Tensor

from . import _operators as native


def point_face_dist_forward(
    points: Tensor, first_points: Tensor, simplices: Tensor, first_simplices: Tensor, most: int, least_area: float = 0.0
) -> tuple[Tensor, Tensor]:
    return native.nearest_simplices(points, simplices, first_points, first_simplices, least_area, False)


def face_point_dist_forward(
    points: Tensor, first_points: Tensor, simplices: Tensor, first_simplices: Tensor, most: int, least_area: float = 0.0
) -> tuple[Tensor, Tensor]:
    return native.nearest_simplices(points, simplices, first_points, first_simplices, least_area, True)


def point_face_array_dist_forward(points: Tensor, simplices: Tensor, least_area: float = 0.0) -> Tensor:
    return native.simplex_distances(points, simplices, least_area)


def point_face_dist_backward(
    points: Tensor, simplices: Tensor, rows: Tensor, given: Tensor, least_area: float = 0.0
) -> tuple[Tensor, Tensor]:
    return native.simplex_gradients(points, simplices, rows, None, given, least_area)


def face_point_dist_backward(
    points: Tensor, simplices: Tensor, rows: Tensor, given: Tensor, least_area: float = 0.0
) -> tuple[Tensor, Tensor]:
    return native.simplex_gradients(points, simplices, None, rows, given, least_area)


def point_face_array_dist_backward(
    points: Tensor, simplices: Tensor, given: Tensor, least_area: float = 0.0
) -> tuple[Tensor, Tensor]:
    return native.simplex_gradients(points, simplices, None, None, given, least_area)


point_edge_dist_forward = point_face_dist_forward
point_edge_dist_backward = point_face_dist_backward
edge_point_dist_forward = face_point_dist_forward
edge_point_dist_backward = face_point_dist_backward
point_edge_array_dist_forward = point_face_array_dist_forward
point_edge_array_dist_backward = point_face_array_dist_backward
