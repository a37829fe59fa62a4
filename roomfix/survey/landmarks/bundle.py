"""Bundle adjustment by robust Gauss-Newton with the Schur complement, tied to the survey's path.

The unknowns come in blocks of six: a correction of each keyframe's position and rotation in the map's axes,
then the same for each camera's mount in its own heading, then each camera's intrinsics, padded.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned, wrap
from roomfix.survey.landmarks.keyframes import Keyframe
from roomfix.survey.landmarks.optics import Optics
from roomfix.vision.projection import INTRINSICS, NEAREST_M, PLANAR, POSITION, ROTATION, project, rays_of

_BLOCK = 6


@dataclass(frozen=True)
class BundleParameters:
    """Standard deviations are in metres and radians."""

    reference: tuple[float, float] = (0.03, 0.015)
    """The error of a reference's position and yaw, as from lidar SLAM or motion capture with some delay."""
    solved: tuple[float, float] = (0.5, 0.1)
    """The error of a pose on a path that SLAM solved. Its steps are known far better than that."""
    odometry: tuple[float, float] = (0.007, 0.005)
    """The error of such a path's step of one metre, or of one radian.

    This is a third of the usual error of wheels, because the corners' errors are not independent and so
    count about three times too much. A supermarket and a simulated flat, on wheels and on legs, confirm it.
    """
    sway: tuple[float, float] = (0.015, 0.015)
    """The sway of a camera's height and tilt, on wheels or legs."""
    stated_lever_arm: float = 1e-4
    unknown_lever_arm: float = 0.2
    """The error of the camera's position on the base. Where the robot states none, the turns show it."""
    mount_height: float = 0.2
    mount_angles: float = 0.1
    usual_height: float = 0.5
    """Metres, for a camera that states none. It only lifts the landmarks in RViz."""
    least_parallax: float = 0.015
    """Radians between the outermost rays of a landmark. Below it even the sign of the depth is in doubt."""
    outlier: float = 3.5
    """Standard deviations beyond which an observation is dropped."""


PARAMETERS = BundleParameters()


class Bundle:
    """An observation is a keypoint, numbered through all keyframes, that belongs to a landmark."""

    def __init__(
        self,
        keyframes: Sequence[Keyframe],
        cameras: Ints,
        optics: Sequence[Optics],
        solved: Collection[int],
        lever_arm: Floats,
    ) -> None:
        """`cameras` numbers each keyframe's optics. `solved` are the drives whose path is no reference.

        `lever_arm` is expected of a camera whose place on the base is not stated.
        """
        self._cameras, self._count = cameras, len(keyframes)
        firsts = np.unique(cameras, return_index=True)[1]
        self._lever_arms_known = np.array([keyframes[at].camera.lever_arm_known for at in firsts])
        self._directions = np.array([each.angles[2] for each in optics])
        self.stated = poses = np.array([each.pose for each in keyframes])
        heights = [each.camera.height or PARAMETERS.usual_height for each in keyframes]
        pitches = np.array([each.camera.pitch for each in keyframes])
        self._first_positions = np.column_stack([poses[:, :2], heights])
        rotations = np.array([each.rotations(pitches, poses[:, 2]) for each in optics])
        self._first_rotations = rotations[cameras, np.arange(self._count)]
        sizes = [len(each.keypoints) for each in keyframes]
        self.first_keypoints = np.cumsum([0, *sizes])
        self.keyframe_of = np.repeat(np.arange(self._count), sizes)
        self._points = np.concatenate([each.keypoints.points for each in keyframes])
        self._sigmas = np.concatenate([each.keypoints.sigmas for each in keyframes])

        self._unknowns = np.zeros((self._count + 2 * len(optics), _BLOCK))
        self._lenses = self._count + len(optics) + cameras
        self._expected = self._unknowns.copy()
        self._unknowns[-len(optics) :, :2] = [each.intrinsics for each in optics]
        self._expected[-len(optics) :, :2] = [each.prior.mean for each in optics]
        mounts = self._count + np.flatnonzero(~self._lever_arms_known)
        self._expected[mounts, :2] = turned(lever_arm, self._directions[~self._lever_arms_known])
        self._errors = self._path_errors()
        priors = self._priors(keyframes, optics, solved)
        self._information = priors.T @ priors
        self._read_unknowns()

        self.observed: Ints = np.zeros(0, int)
        self.landmark_of: Ints = np.zeros(0, int)
        """The landmark of each observation, in ascending order."""
        self.landmarks: Floats = np.zeros((0, 3))

    def rays(self) -> Floats:
        """The ray of every keypoint, in the map's axes."""
        frames = self.keyframe_of
        rays: Floats = np.einsum(
            "nij,nj->ni", self.rotations[frames], rays_of(self._points, self.intrinsics[frames])
        )
        return rays

    def triangulate(self, tracks: Ints) -> None:
        """Puts a landmark at the point nearest to each track's rays. `tracks` numbers every keypoint."""
        self.observed = np.argsort(tracks, kind="stable")
        self.landmark_of, self.landmarks = tracks[self.observed], np.zeros((tracks.max(initial=-1) + 1, 3))
        self._keep(np.ones(len(tracks), bool))
        rays, origins = self.rays()[self.observed], self.positions[self.keyframe_of[self.observed]]
        across = np.eye(3) - rays[:, :, None] * rays[:, None]
        normals = self._sums(across) + 1e-9 * np.eye(3)
        self.landmarks = np.linalg.solve(normals, self._sums(across @ origins[:, :, None]))[..., 0]
        # The least eigenvalue is the sum of the squared angles between the rays and their mean.
        parallaxes = 2 * np.sqrt(np.linalg.eigvalsh(normals)[:, 0] / np.bincount(self.landmark_of))
        ranges = ((self.landmarks[self.landmark_of] - origins) * rays).sum(axis=1)
        self._keep((parallaxes > PARAMETERS.least_parallax)[self.landmark_of] & (ranges > 4 * NEAREST_M))

    def adjust(self, robust_scales: Sequence[float]) -> None:
        """Iterates once for each scale of the Cauchy loss, and then drops the outliers."""
        for scale in robust_scales if len(self.landmarks) else ():
            self._iterate(scale)
        self._keep(np.square(self._linearized()[0]).sum(axis=1) < PARAMETERS.outlier**2)

    def depth_errors(self) -> Floats:
        """The longest axis of each landmark's error ellipsoid."""
        by_position = self._linearized()[1][:, :, POSITION]
        values, axes = np.linalg.eigh(self._sums(by_position.swapaxes(1, 2) @ by_position))
        return np.asarray(axes[:, :, 0] / np.sqrt(np.maximum(values[:, :1], 1e-6)))

    def lever_arm(self, camera: int) -> Floats:
        """Metres by which it sits ahead and to the left of its stated place, as it looks."""
        return turned(self._unknowns[self._count + camera, :2], -self._directions[camera])

    def _iterate(self, scale: float) -> None:
        residuals, jacobians, depths = self._linearized()
        roots = (depths > NEAREST_M) / np.sqrt(1 + np.square(residuals).sum(axis=1) / scale**2)
        residuals, jacobians = residuals * roots[:, None], jacobians * roots[:, None, None]
        frames, count = self.keyframe_of[self.observed], len(roots)
        blocks = np.zeros((count, 2, 2, _BLOCK))
        blocks[:, 0], blocks[:, 1, :, :2] = jacobians[:, :, :_BLOCK], jacobians[:, :, INTRINSICS]
        columns = np.column_stack([frames, self._lenses[frames]])
        by_camera = _block_rows(blocks, columns, len(self._unknowns))
        spatial = -jacobians[:, :, POSITION]
        by_landmark = _block_rows(spatial[:, None], self.landmark_of[:, None], len(self.landmarks))
        # The damping keeps a landmark with little parallax from stepping further than it is away.
        damping = np.eye(3) / np.maximum(depths, NEAREST_M)[:, None, None] ** 2
        inverse = _block_diagonal(np.linalg.inv(self._sums(spatial.swapaxes(1, 2) @ spatial + 4 * damping)))
        transposed = by_camera.T
        coupling, pull = transposed @ by_landmark, by_landmark.T @ residuals.ravel()
        reduced = coupling @ inverse
        system = sparse.csc_array(transposed @ by_camera - reduced @ coupling.T) + self._information
        gradient = transposed @ residuals.ravel() - reduced @ pull
        gradient += self._information @ (self._expected - self._unknowns).ravel()
        options = {"SymmetricMode": True}
        step = splu(sparse.csc_array(system), "MMD_AT_PLUS_A", 0.0, options=options).solve(gradient)
        self._unknowns += step.reshape(-1, _BLOCK)
        self._read_unknowns()
        self.landmarks += (inverse @ (pull - coupling.T @ step)).reshape(-1, 3)

    def _read_unknowns(self) -> None:
        """Unpacks the unknowns into arrays with one row for each keyframe."""
        corrections = self._unknowns[: self._count]
        self.positions: Floats = self._first_positions + corrections[:, POSITION]
        self.rotations: Floats = (
            Rotation.from_rotvec(corrections[:, ROTATION]).as_matrix() @ self._first_rotations
        )
        self.intrinsics: Floats = self._unknowns[self._lenses, :2]
        self.path_corrections: Floats = (self._errors @ self._unknowns.ravel()).reshape(-1, _BLOCK)[:, PLANAR]
        """What to add to the x, y and yaw of the path."""

    def _linearized(self) -> tuple[Floats, Floats, Floats]:
        """Each observation's residual and Jacobian in standard deviations, and its depth."""
        frames, sigmas = self.keyframe_of[self.observed], self._sigmas[self.observed, None]
        cameras = self.positions[frames], self.rotations[frames], self.intrinsics[frames]
        seen = project(self.landmarks[self.landmark_of], *cameras)
        return (
            (self._points[self.observed] - seen.points) / sigmas,
            seen.jacobians / sigmas[:, None],
            seen.depths,
        )

    def _keep(self, observations: Bools) -> None:
        """Keeps only these observations, and the landmarks that at least two of them see."""
        kept = np.bincount(self.landmark_of[observations], minlength=len(self.landmarks)) > 1
        observations = observations & kept[self.landmark_of]
        self.observed, self.landmarks = self.observed[observations], self.landmarks[kept]
        self.landmark_of = (np.cumsum(kept) - 1)[self.landmark_of[observations]]

    def _sums(self, values: Floats) -> Floats:
        """Sums the values over the observations of each landmark."""
        return np.add.reduceat(values, np.searchsorted(self.landmark_of, np.arange(len(self.landmarks))))

    def _path_errors(self) -> Any:
        """The matrix that gives each keyframe's correction less its mount's: the path's error."""
        headings = turned(np.eye(3), self.stated[:, 2:]).swapaxes(1, 2)
        blocks = np.zeros((self._count, 2, _BLOCK, _BLOCK))
        blocks[:, 0] = np.eye(_BLOCK)
        blocks[:, 1, POSITION, POSITION] = blocks[:, 1, ROTATION, ROTATION] = -headings
        columns = np.column_stack([np.arange(self._count), self._count + self._cameras])
        return sparse.csr_array(_block_rows(blocks, columns, len(self._unknowns)))

    def _priors(
        self, keyframes: Sequence[Keyframe], optics: Sequence[Optics], solved: Collection[int]
    ) -> Any:
        """The matrix that gives, in standard deviations, how far the unknowns are from what is expected."""
        drives, parameters = np.array([each.drive for each in keyframes]), PARAMETERS
        loose = np.isin(drives, list(solved))
        shift, turn = np.where(loose[:, None], parameters.solved, parameters.reference).T
        rise, tilt = np.tile(parameters.sway, (self._count, 1)).T
        poses = sparse.diags_array(1 / np.column_stack([shift, shift, rise, tilt, tilt, turn]).ravel())

        starts = np.flatnonzero(loose[1:] & (drives[1:] == drives[:-1]))
        steps = self.stated[starts + 1] - self.stated[starts]
        arc_length = np.hypot(steps[:, 0], steps[:, 1]) + np.abs(wrap(steps[:, 2]))
        blocks = np.stack([-np.eye(_BLOCK)[PLANAR], np.eye(_BLOCK)[PLANAR]])[None].repeat(len(starts), axis=0)
        blocks[:, 0, 0, -1], blocks[:, 0, 1, -1] = steps[:, 1], -steps[:, 0]
        blocks /= np.outer(np.sqrt(arc_length), np.take(parameters.odometry, [0, 0, 1]))[:, None, :, None]
        odometry = _block_rows(blocks, np.column_stack([starts, starts + 1]), self._count)

        sigmas = np.full(self._unknowns.shape, np.inf)
        for number, (mount, lens) in enumerate(sigmas[self._count :].reshape(2, -1, _BLOCK).swapaxes(0, 1)):
            stated = self._lever_arms_known[number]
            lever_arm = parameters.stated_lever_arm if stated else parameters.unknown_lever_arm
            mount[POSITION] = lever_arm, lever_arm, parameters.mount_height
            mount[ROTATION] = parameters.mount_angles
            lens[:2], lens[2:] = np.sqrt(optics[number].prior.covariance.diagonal()), 1.0
        of_path = sparse.vstack([poses, odometry], format="csr") @ self._errors
        return sparse.vstack([of_path, sparse.diags_array(1 / sigmas.ravel())], format="csr")


def _block_rows(blocks: Floats, columns: Ints, width: int) -> Any:
    """A sparse matrix of `width` blocks across, with the same number of blocks in each row."""
    rows, each, height, breadth = blocks.shape
    layout = blocks.reshape(-1, height, breadth), columns.ravel(), each * np.arange(rows + 1)
    return sparse.bsr_array(layout, shape=(rows * height, width * breadth))


def _block_diagonal(blocks: Floats) -> Any:
    return _block_rows(blocks[:, None], np.arange(len(blocks))[:, None], len(blocks))
