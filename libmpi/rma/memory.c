/* One spin lock for each member makes its accumulations atomic, whatever their type and size. */
#include "libmpi/rma/memory.h"

#include <sched.h>

#include "libmpi/rma/window.h"
#include "libmpi/type/kernels.h"

enum { SPINS_PER_YIELD = 128, PIECE_SIZE = 4096 };

static void enter(struct guard *guard)
{
    unsigned spins = 0;
    while (atomic_exchange_explicit(&guard->is_accumulating, true, memory_order_acquire))
        while (atomic_load_explicit(&guard->is_accumulating, memory_order_relaxed)) {
            cpu_relax();
            if (++spins % SPINS_PER_YIELD == 0)
                sched_yield();
        }
}

static void leave(struct guard *guard)
{
    atomic_store_explicit(&guard->is_accumulating, false, memory_order_release);
}

static void copy(struct data from, struct data to)
{
    /* The origin has made sure that it fits. */
    if (data_size(from) > 0 && data_size(to) > 0)
        (void)type_copy(from.base, from.count, from.type, to.base, to.count, to.type);
}

static void combine(struct data target, struct data source, struct combination how)
{
    reduction_kernel *kernel = reduction_kernels[how.arithmetic][how.op];
    int64_t total = data_size(source);
    if (target.type->dense && source.type->dense) {
        kernel(type_first_byte(source.base, source.type), type_first_byte(target.base, target.type),
               total / how.element_size);
        return;
    }
    _Alignas(CACHE_LINE) char in[PIECE_SIZE], inout[PIECE_SIZE];
    int64_t piece = PIECE_SIZE - PIECE_SIZE % how.element_size;
    for (int64_t offset = 0; offset < total; offset += piece) {
        int64_t length = min64(piece, total - offset);
        type_pack(source.base, source.count, source.type, offset, in, length);
        type_pack(target.base, target.count, target.type, offset, inout, length);
        kernel(in, inout, length / how.element_size);
        type_unpack(target.base, target.count, target.type, offset, inout, length);
    }
}

void memory_accumulate(struct guard *guard, struct data target, struct data source,
                       struct data result, struct combination how)
{
    enter(guard);
    copy(target, result);
    if (how.op == OP_REPLACE)
        copy(source, target);
    else if (data_size(source) > 0)
        combine(target, source, how);
    leave(guard);
}

void memory_compare_and_swap(struct guard *guard, void *target, const char *operands, void *result,
                             size_t size)
{
    char old[LARGEST_SWAP];
    enter(guard);
    memcpy(old, target, size);
    if (memcmp(old, operands + size, size) == 0)
        memcpy(target, operands, size);
    leave(guard);
    memcpy(result, old, size);
}
