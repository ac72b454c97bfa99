/* The collectives of coll.h, after the checks that involve several of their buffers' arguments. */
#ifndef API_COLLECTIVES_H
#define API_COLLECTIVES_H

#include "libmpi/coll/coll.h"

int checked_gather(const void *send_base, int64_t send_count, struct datatype *send_type,
                   void *receive_base, int64_t receive_count, struct datatype *receive_type,
                   int root, struct channel *channel);
int checked_gatherv(const void *send_base, int64_t send_count, struct datatype *send_type,
                    void *receive_base, const int64_t *receive_counts, const int64_t *displacements,
                    struct datatype *receive_type, int root, struct channel *channel);
int checked_scatter(const void *send_base, int64_t send_count, struct datatype *send_type,
                    void *receive_base, int64_t receive_count, struct datatype *receive_type,
                    int root, struct channel *channel);
int checked_scatterv(const void *send_base, const int64_t *send_counts,
                     const int64_t *displacements, struct datatype *send_type, void *receive_base,
                     int64_t receive_count, struct datatype *receive_type, int root,
                     struct channel *channel);
int checked_allgather(const void *send_base, int64_t send_count, struct datatype *send_type,
                      void *receive_base, int64_t receive_count, struct datatype *receive_type,
                      struct channel *channel);
int checked_allgatherv(const void *send_base, int64_t send_count, struct datatype *send_type,
                       void *receive_base, const int64_t *receive_counts,
                       const int64_t *displacements, struct datatype *receive_type,
                       struct channel *channel);
int checked_alltoall(const void *send_base, int64_t send_count, struct datatype *send_type,
                     void *receive_base, int64_t receive_count, struct datatype *receive_type,
                     struct channel *channel);
int checked_alltoallv(const void *send_base, const int64_t *send_counts,
                      const int64_t *send_displacements, struct datatype *send_type,
                      void *receive_base, const int64_t *receive_counts,
                      const int64_t *receive_displacements, struct datatype *receive_type,
                      struct channel *channel);
int checked_alltoallw(const void *send_base, const int64_t *send_counts,
                      const int64_t *send_displacements, struct datatype *const *send_types,
                      void *receive_base, const int64_t *receive_counts,
                      const int64_t *receive_displacements, struct datatype *const *receive_types,
                      struct channel *channel);
int checked_reduce(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                   struct op *op, int root, struct channel *channel);
int checked_allreduce(const void *send_base, void *receive_base, int64_t count,
                      struct datatype *type, struct op *op, struct channel *channel);
int checked_reduce_scatter(const void *send_base, void *receive_base, const int64_t *receive_counts,
                           struct datatype *type, struct op *op, struct channel *channel);
int checked_reduce_scatter_block(const void *send_base, void *receive_base, int64_t receive_count,
                                 struct datatype *type, struct op *op, struct channel *channel);
int checked_scan(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                 struct op *op, struct channel *channel);
int checked_exscan(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                   struct op *op, struct channel *channel);

#endif
