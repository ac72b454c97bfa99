#include "mvdiag/load/tables.h"

#include "mvdiag/load/history.h"
#include "mvdiag/model/network_words.h"

/* A column has the name of its field. */
#define COLUMN(how, row, field) .name = #field, .type = (how), .offset = offsetof(struct row, field)
#define NUMBER(row, field) COLUMN(COLUMN_NUMBER, row, field)
#define PEER(row, field) COLUMN(COLUMN_PEER, row, field)
#define ANY_PEER(row, field) COLUMN(COLUMN_ANY_PEER, row, field)
#define RAW(row, field) COLUMN(COLUMN_RAW, row, field)
#define WIDE(row, field) COLUMN(COLUMN_WIDE, row, field)
#define TEXT(row, field) COLUMN(COLUMN_TEXT, row, field)
#define NAME(row, field) COLUMN(COLUMN_NAME, row, field)
#define WORD(row, field, list)                                                                     \
    COLUMN(COLUMN_WORD, row, field), .words = (list), .word_count = LENGTH_OF(list)

/* The words are not shared with the recorder, since those of every earlier format must stay. */
static const char *const thread_levels[] = {
    [LEVEL_MULTIPLE] = "multiple",
    [LEVEL_SINGLE] = "single",
    [LEVEL_FUNNELED] = "funneled",
    [LEVEL_SERIALIZED] = "serialized",
};
static const char *const phases[] = {
    [PHASE_STARTING] = "starting",   [PHASE_RUNNING] = "running", [PHASE_FINALIZING] = "finalizing",
    [PHASE_FINALIZED] = "finalized", [PHASE_ABORTED] = "aborted",
};
static const struct column process_columns[] = {
    {NAME(rank, job)},
    {NUMBER(rank, rank)},
    {NUMBER(rank, size)},
    {NUMBER(rank, outside_peers)},
    {NAME(rank, host)},
    {NUMBER(rank, node)},
    {NUMBER(rank, pid)},
    {TEXT(rank, program)},
    {NAME(rank, version)},
    {WORD(rank, thread_level, thread_levels)},
    {NUMBER(rank, mpi_threads)},
    {WORD(rank, phase, phases)},
    {TEXT(rank, stage)},
    {NUMBER(rank, alive)},
    {RAW(rank, abort_status)},
    {NUMBER(rank, fatal_signal)},
    {NUMBER(rank, fatal_tid)},
    {NUMBER(rank, resident_bytes)},
    {NUMBER(rank, processors)},
    {RAW(rank, wall_offset)},
    {NUMBER(rank, started_at)},
    {NUMBER(rank, fence_entered_at)},
    {NUMBER(rank, fence_left_at)},
    {NUMBER(rank, ended_at)},
    {NUMBER(rank, generation)},
    {NUMBER(rank, observed_at)},
    {NUMBER(rank, unchanged_since)},
    {NUMBER(rank, confirmed)},
    {NUMBER(rank, drained_at)},
    {NUMBER(rank, snapshot_current)},
    {NUMBER(rank, operations_omitted)},
    {NUMBER(rank, links_complete)},
    {NUMBER(rank, events_overwritten)},
    {NUMBER(rank, has_history)},
    {NUMBER(rank, attached_at)},
    {0},
};
const struct table process_table = {"process", sizeof(struct rank), process_columns};

static const struct column site_columns[] = {
    {NUMBER(site, id)},   {TEXT(site, call)},   {TEXT(site, function)}, {TEXT(site, file)},
    {NUMBER(site, line)}, {TEXT(site, module)}, {NUMBER(site, offset)}, {0},
};
const struct table site_table = {"site ORDER BY id", sizeof(struct site), site_columns};

static const char *const thread_states[] = {
    [THREAD_ACTIVE] = "active",
    [THREAD_OUTSIDE] = "outside",
    [THREAD_BLOCKED] = "blocked",
    [THREAD_POLLING] = "polling",
};
static const char *const wait_modes[] = {
    [WAIT_FOR_ANY] = "any",
    [WAIT_FOR_ALL] = "all",
};
static const struct column thread_columns[] = {
    {NUMBER(thread, id)},
    {NUMBER(thread, tid)},
    {TEXT(thread, name)},
    {TEXT(thread, manner)},
    {WORD(thread, state, thread_states)},
    {NUMBER(thread, site)},
    {NUMBER(thread, calls)},
    {WORD(thread, wait_mode, wait_modes)},
    {NUMBER(thread, stalled_since)},
    {0},
};
const struct table thread_table = {"thread ORDER BY id", sizeof(struct thread), thread_columns};

static const struct column frame_columns[] = {
    {NUMBER(frame, thread)},
    {NUMBER(frame, site)},
    {0},
};
const struct table frame_table = {"frame ORDER BY thread, depth", sizeof(struct frame),
                                  frame_columns};

static const struct column caller_columns[] = {
    {NUMBER(caller, site)},
    {NUMBER(caller, incident)},
    {NUMBER(caller, frame)},
    {0},
};
const struct table caller_table = {"caller ORDER BY site, incident, depth", sizeof(struct caller),
                                   caller_columns};

static const struct column ending_columns[] = {
    {NUMBER(ending, exit_tid)},      {NUMBER(ending, exit_status)},
    {NUMBER(ending, exit_signal)},   {NUMBER(ending, kill_signal)},
    {TEXT(ending, exception)},       {NUMBER(ending, oom_kills)},
    {NUMBER(ending, oom_in_cgroup)}, {0},
};
const struct table ending_table = {"ending", sizeof(struct ending), ending_columns};

static const char *const operation_kinds[] = {
    [OPERATION_ACCESS] = "access",
    [OPERATION_POST] = "post",
    [OPERATION_COMPLETE] = "complete",
    [OPERATION_SHARED_LOCK] = "shared-lock",
    [OPERATION_EXCLUSIVE_LOCK] = "exclusive-lock",
    [OPERATION_GENERALIZED] = "generalized",
    [OPERATION_PARTITION] = "partition",
    [OPERATION_PORT] = "port",
    [OPERATION_JOIN] = "join",
    [OPERATION_LOCAL] = "local",
    [OPERATION_SEND] = "send",
    [OPERATION_RECEIVE] = "receive",
    [OPERATION_PROBE] = "probe",
    [OPERATION_UNEXPECTED] = "unexpected",
    [OPERATION_COLLECTIVE] = "collective",
};
static const char *const stages[] = {
    [STAGE_UNMATCHED] = "unmatched",
    [STAGE_NO_VBUF] = "no-vbuf",
    [STAGE_NO_CREDIT] = "no-credit",
    [STAGE_TRANSFERRING] = "transferring",
};
static const char *const protocols[] = {
    [PROTOCOL_RENDEZVOUS] = "rendezvous",
    [PROTOCOL_SYNCHRONOUS] = "synchronous",
    [PROTOCOL_THROTTLED] = "throttled",
    [PROTOCOL_STRICT] = "strict",
    [PROTOCOL_RGET] = "RGET",
    [PROTOCOL_RPUT] = "RPUT",
    [PROTOCOL_EAGER] = "eager",
};
static const struct column operation_columns[] = {
    {WORD(operation, kind, operation_kinds)},
    {WORD(operation, stage, stages)},
    {WORD(operation, protocol, protocols)},
    {NUMBER(operation, thread)},
    {NUMBER(operation, wait_group)},
    {NUMBER(operation, site)},
    {NUMBER(operation, peer_site)},
    {ANY_PEER(operation, peer)},
    {NUMBER(operation, tag)},
    {RAW(operation, context)},
    {NUMBER(operation, size)},
    {NUMBER(operation, sequence)},
    {NUMBER(operation, count)},
    {0},
};
const struct table operation_table = {"operation ORDER BY id", sizeof(struct operation),
                                      operation_columns};

static const struct column ledger_columns[] = {
    {WORD(ledger, transport, transport_names)},
    {ANY_PEER(ledger, first_peer)},
    {ANY_PEER(ledger, last_peer)},
    {NUMBER(ledger, posted)},
    {NUMBER(ledger, sent)},
    {NUMBER(ledger, bytes_sent)},
    {NUMBER(ledger, control_sent)},
    {NUMBER(ledger, arrived)},
    {NUMBER(ledger, matched)},
    {NUMBER(ledger, control_arrived)},
    {NUMBER(ledger, missing)},
    {NUMBER(ledger, vbufs_held)},
    {NUMBER(ledger, last_site)},
    {NUMBER(ledger, last_tag)},
    {RAW(ledger, last_context)},
    {NUMBER(ledger, last_size)},
    {0},
};
const struct table ledger_table = {"ledger ORDER BY first_peer", sizeof(struct ledger),
                                   ledger_columns};

static const struct column setting_columns[] = {
    {NAME(setting, name)},
    {NAME(setting, value)},
    {NUMBER(setting, is_default)},
    {0},
};
const struct table setting_table = {"setting", sizeof(struct setting), setting_columns};

static const struct column port_columns[] = {
    {WORD(port, transport, transport_names)},
    {NAME(port, device)},
    {NUMBER(port, number)},
    {NUMBER(port, gid_index)},
    {TEXT(port, link_layer)},
    {TEXT(port, address)},
    {NUMBER(port, is_up)},
    {NUMBER(port, mtu)},
    {NUMBER(port, rate)},
    {NUMBER(port, rdma_depth)},
    {NUMBER(port, packet_size)},
    {NUMBER(port, eager_limit)},
    {NUMBER(port, lockable)},
    {0},
};
const struct table port_table = {"port", sizeof(struct port), port_columns};

static const struct column link_columns[] = {
    {PEER(link, peer)},
    {WORD(link, transport, transport_names)},
    {WORD(link, state, link_state_names)},
    {NUMBER(link, in_flight)},
    {NUMBER(link, delivered)},
    {NUMBER(link, silent_since)},
    {NUMBER(link, retries)},
    {NUMBER(link, queue_pair)},
    {NUMBER(link, peer_queue_pair)},
    {NUMBER(link, mtu)},
    {NUMBER(link, rdma_depth)},
    {NUMBER(link, packet_size)},
    {NUMBER(link, eager_limit)},
    {NUMBER(link, timeout)},
    {NUMBER(link, retry_count)},
    {NUMBER(link, rnr_retry)},
    {TEXT(link, address)},
    {TEXT(link, peer_address)},
    {0},
};
const struct table link_table = {"link WHERE peer >= 0 ORDER BY peer", sizeof(struct link),
                                 link_columns};
const struct table unquiet_link_table = {
    "link WHERE peer >= 0 AND (in_flight OR silent_since OR state NOT IN ('established', 'RTS', "
    "'closed')) ORDER BY peer",
    sizeof(struct link), link_columns};

static const struct column communicator_columns[] = {
    {RAW(communicator, context)},
    {TEXT(communicator, name)},
    {NUMBER(communicator, size)},
    {NUMBER(communicator, remote_size)},
    {NUMBER(communicator, created_site)},
    {NUMBER(communicator, collectives_begun)},
    {NUMBER(communicator, collective_site)},
    {NUMBER(communicator, collective_root)},
    {NUMBER(communicator, freed)},
    {0},
};
const struct table communicator_table = {"communicator ORDER BY context",
                                         sizeof(struct communicator), communicator_columns};

static const struct column member_columns[] = {
    {RAW(member, context)}, {NUMBER(member, remote)}, {ANY_PEER(member, first_peer)},
    {RAW(member, stride)},  {NUMBER(member, count)},  {0},
};
const struct table member_table = {"member ORDER BY context, remote, first_rank",
                                   sizeof(struct member), member_columns};

static const struct column pool_columns[] = {
    {NAME(pool, name)},           {TEXT(pool, setting)},         {NUMBER(pool, unit_size)},
    {NUMBER(pool, size_limit)},   {NUMBER(pool, peer_limit)},    {NUMBER(pool, allocated)},
    {NUMBER(pool, in_use)},       {NUMBER(pool, peak)},          {NUMBER(pool, starvations)},
    {NUMBER(pool, starved_time)}, {NUMBER(pool, starved_since)}, {PEER(pool, starved_peer)},
    {NUMBER(pool, starved_site)}, {ANY_PEER(pool, filler)},      {NUMBER(pool, filler_site)},
    {NUMBER(pool, growth)},       {NUMBER(pool, growth_time)},   {0},
};
const struct table pool_table = {"pool ORDER BY id", sizeof(struct pool), pool_columns};

static const char *const handle_kinds[] = {
    [HANDLE_REQUEST] = "request",     [HANDLE_START] = "start",
    [HANDLE_MESSAGE] = "message",     [HANDLE_COMMUNICATOR] = "communicator",
    [HANDLE_GROUP] = "group",         [HANDLE_DATATYPE] = "datatype",
    [HANDLE_OPERATION] = "operation", [HANDLE_INFO] = "info",
    [HANDLE_WINDOW] = "window",       [HANDLE_FILE] = "file",
    [HANDLE_KEYVAL] = "keyval",       [HANDLE_ERRHANDLER] = "errhandler",
    [HANDLE_SESSION] = "session",
};

const char *handle_kind_name(enum handle_kind kind)
{
    return kind == HANDLE_OTHER ? "handle" : handle_kinds[kind];
}

static const struct column handle_columns[] = {
    {WORD(handle, kind, handle_kinds)}, {NUMBER(handle, site)},        {NUMBER(handle, count)},
    {NUMBER(handle, growth)},           {NUMBER(handle, growth_time)}, {0},
};
const struct table handle_table = {"handle WHERE count BETWEEN 1 AND 1 << 32",
                                   sizeof(struct handle), handle_columns};

static const struct column headroom_columns[] = {
    {NAME(headroom, bound)},
    {NUMBER(headroom, bytes)},
    {NUMBER(headroom, growth)},
    {NUMBER(headroom, growth_time)},
    {0},
};
const struct table headroom_table = {"headroom WHERE bytes >= 0 LIMIT 1", sizeof(struct headroom),
                                     headroom_columns};

static const char *const incident_causes[] = {
    [CAUSE_LOCKABLE_MEMORY] = "lockable-memory",
    [CAUSE_DESCRIPTORS] = "descriptors",
    [CAUSE_FORBIDDEN] = "forbidden",
    [CAUSE_BUFFER] = "buffer",
    [CAUSE_SETTING] = "setting",
};
static const char *const incident_resorts[] = {[RESORT_R3] = "R3", [RESORT_TCP] = "tcp"};
static const char *const incident_kinds[] = {
    [INCIDENT_GAP] = "gap",
    [INCIDENT_TRUNCATION] = "truncation",
    [INCIDENT_FALLBACK] = "fallback",
    [INCIDENT_CALL_ERROR] = "call-error",
    [INCIDENT_FATAL] = "fatal",
    [INCIDENT_LINK_ERROR] = "link-error",
    [INCIDENT_LINK_RESTORED] = "link-restored",
    [INCIDENT_DUPLICATE] = "duplicate",
    [INCIDENT_TYPE_MISMATCH] = "type-mismatch",
    [INCIDENT_TYPE_LICENCE] = "type-licence",
    [INCIDENT_CORRUPTION] = "corruption",
    [INCIDENT_BUFFER_CHANGED] = "buffer-changed",
    [INCIDENT_BUFFER_SHARED] = "buffer-shared",
    [INCIDENT_COLLECTIVE] = "collective",
    [INCIDENT_EPOCH_REFUSAL] = "epoch-refusal",
    [INCIDENT_EPOCH_FAULT] = "epoch-fault",
    [INCIDENT_EPOCH_RISK] = "epoch-risk",
    [INCIDENT_CONFLICT] = "conflict",
    [INCIDENT_CONFLICT_RISK] = "conflict-risk",
};
static const struct column incident_columns[] = {
    {NUMBER(incident, id)},
    {NUMBER(incident, time)},
    {WORD(incident, kind, incident_kinds)},
    {WORD(incident, cause, incident_causes)},
    {WORD(incident, resort, incident_resorts)},
    {NUMBER(incident, site)},
    {NUMBER(incident, other_site)},
    {NUMBER(incident, peer_site)},
    {PEER(incident, peer)},
    {NUMBER(incident, tag)},
    {RAW(incident, context)},
    {NUMBER(incident, sequence)},
    {NUMBER(incident, size)},
    {NUMBER(incident, other_size)},
    {NUMBER(incident, count)},
    {NAME(incident, protocol)},
    {TEXT(incident, datatype)},
    {TEXT(incident, peer_datatype)},
    {NAME(incident, text)},
    {0},
};
const struct table incident_table = {"incident ORDER BY id", sizeof(struct incident),
                                     incident_columns};

static const struct column event_columns[] = {
    {NUMBER(event, number)},
    {NUMBER(event, time)},
    {NAME(event, detail)},
    {NUMBER(event, site)},
    {PEER(event, peer)},
    {NUMBER(event, tag)},
    {RAW(event, context)},
    {NUMBER(event, sequence)},
    {NUMBER(event, size)},
    {NUMBER(event, other_size)},
    {0},
};
const struct table event_table = {"event WHERE kind = ?", sizeof(struct event), event_columns};

static const struct column history_columns[] = {
    {NAME(history_event, kind)},         {TEXT(history_event, detail)},
    {NUMBER(history_event, number)},     {NUMBER(history_event, time)},
    {NUMBER(history_event, site)},       {ANY_PEER(history_event, peer)},
    {NUMBER(history_event, tag)},        {WIDE(history_event, context)},
    {NUMBER(history_event, sequence)},   {NUMBER(history_event, size)},
    {NUMBER(history_event, other_size)}, {0},
};
const struct table history_table = {"event WHERE ring = ? ORDER BY number",
                                    sizeof(struct history_event), history_columns};

static const char *const passage_kinds[] = {
    [PASSAGE_SEND] = "send",
    [PASSAGE_RECEIVE] = "receive",
    [PASSAGE_SEND_COMPLETION] = "send-completion",
    [PASSAGE_RECEIVE_COMPLETION] = "receive-completion",
    [PASSAGE_COLLECTIVE_BEGIN] = "collective-begin",
    [PASSAGE_COLLECTIVE_STEP] = "collective-step",
};
static const struct column passage_columns[] = {
    {WORD(passage, kind, passage_kinds)},
    {WORD(passage, detail, protocols)},
    {NUMBER(passage, number)},
    {NUMBER(passage, site)},
    {ANY_PEER(passage, peer)},
    {NUMBER(passage, tag)},
    {RAW(passage, context)},
    {NUMBER(passage, sequence)},
    {NUMBER(passage, size)},
    {RAW(passage, other_size)},
    {0},
};
const struct table passage_table = {"event WHERE ring = 'traffic' AND number >= ?",
                                    sizeof(struct passage), passage_columns};

static const char *const run_states[] = {
    [RUN_STOPPED] = "stopped",
    [RUN_GONE] = "gone",
};
static const struct column heartbeat_columns[] = {
    {NUMBER(heartbeat, rank)},
    {NUMBER(heartbeat, generation)},
    {NUMBER(heartbeat, time)},
    {NUMBER(heartbeat, drained_at)},
    {WORD(heartbeat, run_state, run_states)},
    {NUMBER(heartbeat, final)},
    {0},
};
const struct table heartbeat_table = {"heartbeat", sizeof(struct heartbeat), heartbeat_columns};
