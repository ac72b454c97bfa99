/* Reduction operations: which apply to a datatype, and applying them through its layout. */
#include "libmpi/type/op.h"

#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/base/pool.h"
#include "libmpi/type/kernels.h"

#define PREDEFINED(id, commutes)                                                                   \
    [OP_##id] = {.object = {.references = 1},                                                      \
                 .commutative = (commutes),                                                        \
                 .kind = OP_##id,                                                                  \
                 .name = "MPI_" #id}

struct op predefined_ops[OP_USER] = {
    PREDEFINED(MAX, true),      PREDEFINED(MIN, true),    PREDEFINED(SUM, true),
    PREDEFINED(PROD, true),     PREDEFINED(LAND, true),   PREDEFINED(BAND, true),
    PREDEFINED(LOR, true),      PREDEFINED(BOR, true),    PREDEFINED(LXOR, true),
    PREDEFINED(BXOR, true),     PREDEFINED(MINLOC, true), PREDEFINED(MAXLOC, true),
    PREDEFINED(REPLACE, false), PREDEFINED(NO_OP, false),
};

struct op *const op_max = &predefined_ops[OP_MAX];
struct op *const op_min = &predefined_ops[OP_MIN];
struct op *const op_sum = &predefined_ops[OP_SUM];

/* BLACS makes and frees one for each of its reductions. */
static struct pool user_ops = {.block_size = sizeof(struct op)};

static void destroy(struct object *object)
{
    pool_give(&user_ops, container_of(object, struct op, object));
}

int op_create(op_trampoline *trampoline, void (*function)(void), bool commutative, struct op **op)
{
    struct op *created = pool_take(&user_ops);
    if (!created)
        return error_no_memory("a reduction operation");
    *created = (struct op){.commutative = commutative,
                           .kind = OP_USER,
                           .name = "a user-defined operation",
                           .trampoline = trampoline,
                           .function = function};
    object_init(&created->object, destroy);
    *op = created;
    return 0;
}

static const char *domain_of(enum op_kind kind)
{
    switch (kind) {
    case OP_MAX:
    case OP_MIN:
        return "integer and floating-point types";
    case OP_SUM:
    case OP_PROD:
        return "integer, floating-point and complex types";
    case OP_LAND:
    case OP_LOR:
    case OP_LXOR:
        return "integer and logical types";
    case OP_MINLOC:
    case OP_MAXLOC:
        return "pair types such as MPI_DOUBLE_INT";
    default:
        return "integer types and MPI_BYTE";
    }
}

int op_check(const struct op *op, const struct datatype *type)
{
    if (op->kind == OP_REPLACE || op->kind == OP_NO_OP)
        return error_new(ERR_OP, "%s is only for one-sided accumulation, not for reductions",
                         op->name);
    if (op->kind == OP_USER || type->size == 0)
        return 0;

    const struct datatype *element = type->map.element;
    if (!element)
        return error_new(ERR_OP, "%s needs data of one predefined type, but %s mixes several",
                         op->name, type_label(type));
    if (!reduction_kernels[element->arithmetic][op->kind])
        return error_new(ERR_OP, "%s is not defined on %s; it takes %s", op->name,
                         type_label(element), domain_of(op->kind));
    return 0;
}

/* Gathers pieces small enough to stay in the first-level cache, and leaves gaps untouched. */
static __attribute__((noinline)) void apply_in_pieces(reduction_kernel *kernel, const void *in,
                                                      void *inout, int64_t count,
                                                      const struct datatype *type)
{
    _Alignas(CACHE_LINE) char left[4096], right[sizeof left];
    int64_t element_size = type->map.element->size;
    int64_t piece = (int64_t)sizeof left / element_size * element_size;
    int64_t total = count * type->size;

    for (int64_t offset = 0; offset < total; offset += piece) {
        int64_t length = min64(piece, total - offset);
        type_pack(in, count, type, offset, left, length);
        type_pack(inout, count, type, offset, right, length);
        kernel(left, right, length / element_size);
        type_unpack(inout, count, type, offset, right, length);
    }
}

void op_apply(const struct op *op, const void *in, void *inout, int64_t count,
              struct datatype *type)
{
    if (count == 0 || type->size == 0)
        return;
    if (op->kind == OP_USER) {
        op->trampoline(op->function, in, inout, count, type);
        return;
    }

    const struct datatype *element = type->map.element;
    reduction_kernel *kernel = reduction_kernels[element->arithmetic][op->kind];
    if (type->dense)
        kernel(type_first_byte(in, type), type_first_byte(inout, type),
               type == element ? count : count * (type->size / element->size));
    else
        apply_in_pieces(kernel, in, inout, count, type);
}
