/* Reduction operations. */
#ifndef TYPE_OP_H
#define TYPE_OP_H

#include "libmpi/type/datatype.h"

struct op {
    struct object object;
    bool commutative;
};

/* For the core's own reductions. */
extern INTERNAL struct op *const op_max, *const op_min, *const op_sum;

/* Fails with ERR_OP if the operation is not defined on the type. */
int op_check(const struct op *op, const struct datatype *type);

/* inout[i] = in[i] op inout[i], on buffers laid out by `type`. op_check must have passed. */
void op_apply(const struct op *op, const void *in, void *inout, int64_t count,
              struct datatype *type);

#endif
