import numpy as np
import tensorflow as tf
from case import INF, NAN, bools, case, const, f32, f64, fixed, floats, i32, i64, ints, op


def einsum(equation, *operands):
    return op("Einsum", list(operands), equation=equation)


einsum("ij,jk->ik", floats(2, 3), floats(3, 4)).also(floats(2, 0), floats(0, 3)).at_most(1)
einsum("jk,ij->ik", floats(3, 4), floats(2, 3)).at_most(1)
einsum("bik,kj->bij", floats(2, 3, 4), floats(4, 2)).at_most(1)
einsum("bik,jk->bij", floats(2, 3, 4), const(floats(2, 4))).at_most(1)
einsum("abc,cde->abde", floats(2, 3, 4), const(floats(4, 2, 3))).also(floats(0, 3, 4)).at_most(2)
einsum("abcd,cde->abe", floats(2, 3, 2, 3), const(floats(2, 3, 4))).at_most(2)
einsum("aecd,abcd->acbe", floats(2, 3, 2, 4), floats(2, 5, 2, 4)).at_most(3)
einsum("BNTS,BSNH->BTNH", floats(2, 2, 3, 4), floats(2, 4, 2, 5)).at_most(3)
einsum("bxyk,bkuv->bvxuy", floats(2, 2, 3, 4), floats(2, 4, 2, 3))
einsum("bi,bi->b", floats(2, 3), floats(2, 3))
einsum("i,i->", floats(3), floats(3)).at_most(1)
einsum("ij,j->i", ints(2, 3), ints(3)).only("fixed")
einsum("i,jik->kj", floats(3), floats(2, 3, 4))
einsum("i,j->ij", floats(3), floats(2)).at_most(2)
einsum("ac,b->cba", floats(2, 3), floats(4))
einsum("ij,kl->il", floats(2, 3), floats(4, 2))
einsum("...ij,...jk->...ik", floats(2, 1, 2, 3), floats(3, 3, 2))
einsum("i...,i...->...", floats(3, 2, 1), floats(3, 4))
einsum("ijk->ki", floats(2, 3, 4))
einsum("bii->bi", floats(2, 3, 3))
einsum("II,Ij->j", floats(3, 3), floats(3, 2))
einsum("i->ii", floats(3)).only("fixed").refused("repeats a letter")

for lower, upper in [(0, 0), (-1, 0), (1, -1), (1, 2), (-1, -1)]:
    op("MatrixBandPart", floats(2, 3, 4), lower, upper).also(floats(0, 3, 4))
op("MatrixBandPart", ints(4, 3), fixed(i32(1)), fixed(i32(0))).also(ints(4, 3), i32(-1), i32(2))
op("MatrixBandPart", f32([[1, NAN], [INF, 2]]), fixed(i64(0)), fixed(i64(0)))
op("MatrixBandPart", bools(np.ones((3, 3))), 0, 1)

op("Diag", floats(3))
op("Diag", ints(2, 3))
op("DiagPart", floats(3, 3))
op("DiagPart", ints(2, 3, 2, 3))
op("MatrixDiag", f32([[1, NAN], [INF, 2]])).also(floats(2, 0))
op("MatrixDiagPart", floats(2, 3, 4)).also(floats(2, 4, 1)).also(floats(0, 2, 2))
op("MatrixSetDiag", floats(2, 3, 4), floats(2, 3)).also(floats(2, 4, 2), floats(2, 2))
op("MatrixDiagV2", floats(2, 3, 3), [-1, 1], -1, -1, 9.0).only("fixed", "rank")
op("MatrixDiagPartV2", floats(2, 3, 4), [-1, 2], 9.0)
op("MatrixSetDiagV2", floats(3, 4), floats(4, 3), [-1, 2]).only("fixed", "rank")
for align in ["RIGHT_LEFT", "LEFT_RIGHT", "RIGHT_RIGHT"]:
    op("MatrixDiagV3", floats(4, 3), [-1, 2], 3, 4, 9.0, align=align).only("fixed", "rank")
    op("MatrixDiagPartV3", floats(2, 4, 3), [-2, 1], 9.0, align=align).only("fixed", "rank")
    op("MatrixSetDiagV3", floats(3, 4), floats(4, 3), [-1, 2], align=align).only("fixed", "rank")
op("MatrixDiagV3", ints(2, 3), 0, -1, -1, 7).at_most(2)
op("MatrixDiagV3", floats(3), -2, -1, 4, 0.0)
op("MatrixDiagV3", floats(2), fixed(i32(1)), fixed(i32(-1)), fixed(i32(-1)), 0.0).also(
    floats(2), i32(-1), i32(3), i32(4)
)
op("MatrixDiagV3", floats(2, 2), fixed(i32([0, 1])), -1, -1, 9.0).also(floats(2, 2), i32([1, 1]))
op("MatrixDiagPartV3", floats(3, 4), i32([-1, 1]), 9.0).also(floats(3, 4), i32([2, 2]))
op("MatrixDiagPartV3", floats(3, 4), fixed(i32([-1])), 9.0).also(floats(3, 4), i32([3]))
op("MatrixSetDiagV3", ints(2, 3, 4), ints(2, 2), fixed(i32([2])))
case("eye", lambda rows, columns: (tf.eye(rows), tf.eye(rows, columns, dtype=tf.int32)), i32(3), i32(4)).ranked()

op("Cross", floats(2, 3), floats(2, 3))
op("Cross", ints(3), ints(3))
op("MatrixDeterminant", floats(2, 3, 3))
op("MatrixDeterminant", floats(2, 2))
op("MatrixInverse", floats(2, 3, 3) + f32(4 * np.eye(3))).also(floats(0, 2, 2))
op("MatrixInverse", f32([[0, 0, 2], [1e-9, 1, 0], [3, 1, 0]]), adjoint=True)
op("MatrixInverse", f64(floats(1, 2, 6, 6))).within(1e-9, 1e-9)
op("MatrixSolve", floats(2, 3, 3) + f32(4 * np.eye(3)), floats(2, 3, 2), adjoint=True)
op("MatrixTriangularSolve", floats(2, 1, 3, 3, low=1), floats(2, 3, 2))
op("MatrixTriangularSolve", floats(3, 3, low=1), floats(3, 1), lower=False, adjoint=True)
op("Cholesky", floats(2, 3, 3, low=-1, high=1) + f32(4 * np.eye(3)))
