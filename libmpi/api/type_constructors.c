#include "libmpi/api/type_constructors.h"

#include "libmpi/api/arguments.h"

#define SAME(name) ((int)MPI_##name == (int)(name))

_Static_assert(SAME(COMBINER_NAMED) && SAME(COMBINER_DUP) && SAME(COMBINER_CONTIGUOUS) &&
                   SAME(COMBINER_VECTOR) && SAME(COMBINER_HVECTOR) && SAME(COMBINER_INDEXED) &&
                   SAME(COMBINER_HINDEXED) && SAME(COMBINER_INDEXED_BLOCK) &&
                   SAME(COMBINER_HINDEXED_BLOCK) && SAME(COMBINER_STRUCT) &&
                   SAME(COMBINER_SUBARRAY) && SAME(COMBINER_DARRAY) && SAME(COMBINER_RESIZED),
               "combiners pass unconverted");

/* A constructor's arguments. Its integers are those of all the arrays, one after another. */
struct arguments {
    struct int_array {
        const int *values;
        int length;
    } integers[6];
    const MPI_Aint *addresses;
    int address_count;
    struct datatype **types;
    int type_count;
};

static int create(enum combiner combiner, struct arguments given, struct datatype **type)
{
    struct type_recipe recipe = {
        .combiner = combiner, .address_count = given.address_count, .type_count = given.type_count};
    for (size_t array = 0; array < ARRAY_LENGTH(given.integers); array++)
        recipe.integer_count += given.integers[array].length;
    TRY(type_recipe_allocate(&recipe));

    int64_t *next = recipe.integers;
    for (size_t array = 0; array < ARRAY_LENGTH(given.integers); array++) {
        for (int index = 0; index < given.integers[array].length; index++)
            *next++ = given.integers[array].values[index];
    }
    for (int index = 0; index < given.address_count; index++)
        recipe.addresses[index] = given.addresses[index];
    for (int index = 0; index < given.type_count; index++)
        recipe.types[index] = given.types[index];
    return type_create(&recipe, type);
}

static int derive(enum combiner combiner, struct arguments given, struct datatype *old,
                  struct datatype **type)
{
    given.types = &old;
    given.type_count = 1;
    return create(combiner, given, type);
}

int api_type_dup(struct datatype *old, struct datatype **type)
{
    TRY(derive(COMBINER_DUP, (struct arguments){0}, old, type));
    int error =
        attributes_copy(&old->attributes, &old->object, &(*type)->attributes, &(*type)->object);
    if (error)
        object_release(&(*type)->object);
    return error;
}

int api_type_contiguous(int count, struct datatype *old, struct datatype **type)
{
    return derive(COMBINER_CONTIGUOUS, (struct arguments){.integers = {{&count, 1}}}, old, type);
}

int api_type_vector(int count, int length, int stride, struct datatype *old, struct datatype **type)
{
    struct arguments given = {.integers = {{&count, 1}, {&length, 1}, {&stride, 1}}};
    return derive(COMBINER_VECTOR, given, old, type);
}

int api_type_hvector(int count, int length, MPI_Aint stride, struct datatype *old,
                     struct datatype **type)
{
    struct arguments given = {
        .integers = {{&count, 1}, {&length, 1}}, .addresses = &stride, .address_count = 1};
    return derive(COMBINER_HVECTOR, given, old, type);
}

int api_type_indexed(int count, const int *lengths, const int *places, struct datatype *old,
                     struct datatype **type)
{
    struct arguments given = {.integers = {{&count, 1}, {lengths, count}, {places, count}}};
    return derive(COMBINER_INDEXED, given, old, type);
}

int api_type_hindexed(int count, const int *lengths, const MPI_Aint *places, struct datatype *old,
                      struct datatype **type)
{
    struct arguments given = {
        .integers = {{&count, 1}, {lengths, count}}, .addresses = places, .address_count = count};
    return derive(COMBINER_HINDEXED, given, old, type);
}

int api_type_indexed_block(int count, int length, const int *places, struct datatype *old,
                           struct datatype **type)
{
    struct arguments given = {.integers = {{&count, 1}, {&length, 1}, {places, count}}};
    return derive(COMBINER_INDEXED_BLOCK, given, old, type);
}

int api_type_hindexed_block(int count, int length, const MPI_Aint *places, struct datatype *old,
                            struct datatype **type)
{
    struct arguments given = {
        .integers = {{&count, 1}, {&length, 1}}, .addresses = places, .address_count = count};
    return derive(COMBINER_HINDEXED_BLOCK, given, old, type);
}

int api_type_struct(int count, const int *lengths, const MPI_Aint *places,
                    struct datatype **members, struct datatype **type)
{
    struct arguments given = {{{&count, 1}, {lengths, count}}, places, count, members, count};
    return create(COMBINER_STRUCT, given, type);
}

int api_type_subarray(int dimensions, const int *sizes, const int *lengths, const int *starts,
                      int order, struct datatype *old, struct datatype **type)
{
    struct arguments given = {.integers = {{&dimensions, 1},
                                           {sizes, dimensions},
                                           {lengths, dimensions},
                                           {starts, dimensions},
                                           {&order, 1}}};
    return derive(COMBINER_SUBARRAY, given, old, type);
}

int api_type_darray(int size, int rank, int dimensions, const int *sizes, const int *distributions,
                    const int *arguments, const int *grid, int order, struct datatype *old,
                    struct datatype **type)
{
    struct arguments given = {.integers = {{(int[]){size, rank, dimensions}, 3},
                                           {sizes, dimensions},
                                           {distributions, dimensions},
                                           {arguments, dimensions},
                                           {grid, dimensions},
                                           {&order, 1}}};
    return derive(COMBINER_DARRAY, given, old, type);
}

int api_type_resized(struct datatype *old, MPI_Aint lower_bound, MPI_Aint extent,
                     struct datatype **type)
{
    struct arguments given = {.addresses = (MPI_Aint[]){lower_bound, extent}, .address_count = 2};
    return derive(COMBINER_RESIZED, given, old, type);
}

int api_type_get_envelope(const struct datatype *type, int *integers, int *addresses, int *types,
                          int *combiner)
{
    *combiner = (int)type->recipe.combiner;
    *addresses = (int)type->recipe.address_count;
    *types = (int)type->recipe.type_count;
    return narrow("num_integers", type->recipe.integer_count, integers);
}

static int check_room(const char *label, int room, int64_t needed)
{
    if (room >= needed)
        return 0;
    return error_new(ERR_ARG, "%s is %d, but must be %" PRId64 " or more", label, room, needed);
}

/* Gives all of the handles or none. */
static int give_types(const struct type_recipe *recipe, MPI_Datatype *types)
{
    for (int64_t index = 0; index < recipe->type_count; index++) {
        object_hold(&recipe->types[index]->object);
        int error = handle_give(HANDLE_DATATYPE, &recipe->types[index]->object, &types[index]);
        if (error) {
            while (index-- > 0)
                handle_free(HANDLE_DATATYPE, &types[index]);
            return error;
        }
    }
    return 0;
}

int api_type_get_contents(const struct datatype *type, int max_integers, int max_addresses,
                          int max_types, int *integers, MPI_Aint *addresses, MPI_Datatype *types)
{
    const struct type_recipe *recipe = &type->recipe;
    if (type_is_predefined(type))
        return error_new(ERR_TYPE, "%s is predefined, and only a derived datatype has contents",
                         type_label(type));
    TRY(check_room("max_integers", max_integers, recipe->integer_count));
    TRY(check_room("max_addresses", max_addresses, recipe->address_count));
    TRY(check_room("max_datatypes", max_types, recipe->type_count));

    for (int64_t index = 0; index < recipe->integer_count; index++)
        integers[index] = (int)recipe->integers[index];
    for (int64_t index = 0; index < recipe->address_count; index++)
        addresses[index] = recipe->addresses[index];
    return give_types(recipe, types);
}
