"""Ising models with dense, sparse or low-rank couplings."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from isingcore._least_squares import LeastSquares
from isingcore.internal.arrays import Array, checked_states, finite_array, to_bits
from isingcore.internal.errors import UsageError

if TYPE_CHECKING:
    from qiskit.quantum_info import SparsePauliOp

MAX_DENSE_SPINS = 12_000
MAX_PAULI_ENTRIES = 500_000_000

Matrix = Any  # A NumPy array or a SciPy sparse array.


class IsingModel:
    """The energy E(s) = -h.s - s.J.s / 2 of spins s in {-1, +1}^n.

    Bits are x = (1 - s) / 2, so spin -1 is bit 1, a selected test. What the model encodes (a QUBO, a sum of
    squares, a fitness) equals ``energy(s) + offset``.

    Args:
        couplings: J, symmetric with a zero diagonal. A SciPy sparse matrix stays sparse.
        fields: h.
        offset: The constant between the energy and the encoded value.

    Examples:
        >>> from isingcore import IsingModel
        >>> model = IsingModel([[0, 1], [1, 0]], [0.5, 0])
        >>> float(model.energy([1, 1])), float(model.energy([1, -1]))
        (-1.5, 0.5)
    """

    def __init__(self, couplings: Matrix, fields: ArrayLike, *, offset: float = 0.0) -> None:
        self.fields = finite_array("fields", fields, ndim=1)
        self.offset = float(finite_array("offset", offset, ndim=0))
        self._couplings = matrix = _square_matrix("couplings", couplings)
        if matrix.shape[0] != self.num_spins:
            raise UsageError(f"couplings has shape {matrix.shape}, but there are {self.num_spins} fields.")
        if matrix.diagonal().any():
            raise UsageError(
                "couplings must have a zero diagonal. As s*s = 1, a diagonal only adds a constant: "
                "set it to 0 and subtract half its sum from offset."
            )
        if matrix.size and abs(matrix - matrix.T).max() > 1e-12 * abs(matrix).max():
            raise UsageError(
                "couplings must be symmetric. For a matrix that lists each pair once, pass J + J.T."
            )

    @staticmethod
    def from_qubo(matrix: Matrix, *, offset: float = 0.0) -> "IsingModel":
        """Encode x.Q.x + offset. Q is dense or sparse; Q[i, j] and Q[j, i] both count."""
        qubo = _square_matrix("matrix", matrix)
        linear = qubo.diagonal()
        pairs = qubo + qubo.T - 2 * _diagonal_like(qubo, linear)
        fields = linear / 2 + pairs.sum(axis=1) / 4
        return IsingModel(-pairs / 4, fields, offset=offset + linear.sum() / 2 + pairs.sum() / 8)

    @staticmethod
    def from_least_squares(rows: ArrayLike, targets: ArrayLike) -> "IsingModel":
        """Encode |rows @ x - targets|^2 in low-rank form, which never builds the n by n couplings."""
        matrix, vector = finite_array("rows", rows, ndim=2), finite_array("targets", targets, ndim=1)
        if not len(matrix) or len(matrix) != len(vector):
            raise UsageError(
                f"There are {len(matrix)} rows and {len(vector)} targets. Give at least one row, "
                "and one target for each."
            )
        return LowRankModel(LeastSquares(matrix, vector))

    @property
    def num_spins(self) -> int:
        """The length of `fields`."""
        return len(self.fields)

    @property
    def kind(self) -> str:
        """How the couplings are kept: "dense", "sparse" or "low-rank"."""
        return "dense" if isinstance(self._couplings, np.ndarray) else "sparse"

    @property
    def couplings(self) -> Matrix:
        """J: a SciPy CSR array for a sparse model, otherwise a NumPy array."""
        return self._couplings

    def energy(self, spins: ArrayLike) -> Any:
        """Return E(s), without `offset`: a float for one state, an array for a stack of states."""
        return self._energy(checked_states("spins", spins, self.num_spins, (-1, 1)))

    def value(self, bits: ArrayLike) -> Any:
        """Return the encoded value E(1 - 2x) + offset, for one vector of bits or a stack of them."""
        return self._value(checked_states("bits", bits, self.num_spins, (0, 1)))

    def local_fields(self, spins: ArrayLike) -> Array:
        """Return h + Js for one state. Flipping spin i adds 2 s[i] times entry i to the energy."""
        return self.fields + self._product(checked_states("spins", np.ravel(spins), self.num_spins, (-1, 1)))

    def couplings_among(self, positions: Array) -> Array:
        """Return the rows and columns of J at these distinct positions, without building the rest."""
        block = self._couplings[np.ix_(positions, positions)]
        return block if self.kind == "dense" else block.toarray()

    def to_dense(self) -> "IsingModel":
        """Return the same energy with the couplings as one NumPy array."""
        if self.kind == "sparse":
            _check_dense_size(self.num_spins)
            return IsingModel(self.couplings.toarray(), self.fields, offset=self.offset)
        return IsingModel(self.couplings, self.fields, offset=self.offset)

    def to_qubo(self) -> tuple[Matrix, float]:
        """Return an upper-triangular Q and a constant c with x.Q.x + c = value(x). Sparse stays sparse."""
        from scipy import sparse

        couplings = self.couplings
        sums = couplings.sum(axis=1)
        upper = sparse.triu(couplings, format="csr") if self.kind == "sparse" else np.triu(couplings)
        qubo = _diagonal_like(couplings, 2 * (self.fields + sums)) - 4 * upper
        return qubo, float(self.offset - self.fields.sum() - sums.sum() / 2)

    def to_sparse_pauli_op(self) -> "SparsePauliOp":
        """Return the diagonal operator whose eigenvalue on |x> is value(x). Qubit i is bit i, and Z is s."""
        from qiskit.quantum_info import SparsePauliOp
        from scipy import sparse

        size = self.num_spins
        num_pairs = (
            self.couplings.nnz // 2 if self.kind == "sparse" else np.count_nonzero(self.couplings) // 2
        )
        if (num_pairs + size) * size > MAX_PAULI_ENTRIES:
            raise UsageError(
                f"{num_pairs + size:,} terms on {size:,} qubits are too many for a SparsePauliOp: the "
                f"limit is {MAX_PAULI_ENTRIES:,} for terms times qubits. Use a smaller model, or to_qubo()."
            )
        pairs = sparse.triu(sparse.coo_array(self.couplings))
        terms: list[tuple[str, list[int], float]] = [("", [], self.offset)]
        terms += [("Z", [i], -field) for i, field in enumerate(self.fields) if field]
        terms += [("ZZ", [i, j], -weight) for i, j, weight in zip(*pairs.coords, pairs.data, strict=True)]
        return SparsePauliOp.from_sparse_list(terms, num_qubits=size)

    def __repr__(self) -> str:
        return f"<IsingModel: {self.num_spins} spins, {self.kind}>"

    def _energy(self, spins: Array) -> Array:
        return -(spins * (self.fields + self._product(spins.T).T / 2)).sum(axis=-1)

    def _value(self, bits: Array) -> Array:
        return self._energy(1.0 - 2.0 * bits) + self.offset

    def _product(self, vector: Array) -> Array:
        """Return J @ vector."""
        return self._couplings @ vector

    def _scaled(self, factor: float) -> "IsingModel":
        return IsingModel(self._couplings * factor, self.fields * factor, offset=self.offset * factor)


class LowRankModel(IsingModel):
    """The value |Ax - b|^2 = |Us - d|^2 with U = -A/2 and d = b - A1/2: J = -2U'U off the diagonal, h = 2U'd.

    A budget B adds the row sqrt(alpha) (sum(x) - B).
    """

    def __init__(self, objective: LeastSquares, alpha: float = 1.0) -> None:
        self.objective, self.alpha = objective, alpha
        rows, targets = objective.rows, objective.targets
        if objective.budget is not None:
            rows = np.vstack([rows, np.full(objective.num_bits, alpha**0.5)])
            targets = np.append(targets, alpha**0.5 * objective.budget)
        self._penalised = LeastSquares(rows, targets)
        self.factors = rows / -2
        self.centre = targets - rows.sum(axis=1) / 2
        self.diagonal = self._penalised.column_norms / 4
        self.fields = 2 * self.centre @ self.factors
        self.offset = float(self.centre @ self.centre + self.diagonal.sum())

    @property
    def kind(self) -> str:
        return "low-rank"

    @cached_property
    def couplings(self) -> Matrix:
        _check_dense_size(self.num_spins)
        matrix = self.factors.T @ self.factors
        matrix *= -2
        np.fill_diagonal(matrix, 0)
        return matrix

    def couplings_among(self, positions: Array) -> Array:
        factors = self.factors[:, positions]
        return -2 * (factors.T @ factors) * (1 - np.eye(len(positions)))

    def _energy(self, spins: Array) -> Array:
        return self._value(to_bits(spins)) - self.offset

    def _value(self, bits: Array) -> Array:
        return self._penalised.value(bits)

    def _product(self, vector: Array) -> Array:
        return 2 * (self.diagonal * vector - (self.factors @ vector) @ self.factors)

    def _scaled(self, factor: float) -> "IsingModel":
        root = factor**0.5
        objective = replace(
            self.objective, rows=self.objective.rows * root, targets=self.objective.targets * root
        )
        return LowRankModel(objective, self.alpha * factor)


def _square_matrix(name: str, matrix: Matrix) -> Matrix:
    if hasattr(matrix, "tocsr"):
        from scipy import sparse

        result = sparse.csr_array(matrix, copy=True)
        result.sum_duplicates()
        result.eliminate_zeros()
        result.data = finite_array(name, result.data, ndim=1)
    else:
        result = finite_array(name, matrix, ndim=2)
    if result.ndim != 2 or result.shape[0] != result.shape[1]:
        raise UsageError(f"{name} must be square, but its shape is {result.shape}.")
    return result


def _diagonal_like(matrix: Matrix, values: Array) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return np.diag(values)
    from scipy import sparse

    return sparse.diags_array(values, format="csr")


def _check_dense_size(num_spins: int) -> None:
    if num_spins > MAX_DENSE_SPINS:
        raise UsageError(
            f"The couplings of {num_spins:,} spins would take {8e-9 * num_spins**2:,.1f} GB as an array; "
            f"the limit is {MAX_DENSE_SPINS:,} spins. The solvers CIM, GA and SA work without that matrix."
        )
