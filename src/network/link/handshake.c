#include "network/link/handshake.h"

#include "base/clock.h"
#include "base/memory.h"
#include "broker/peer/peer.h"
#include "mqtt/property.h"

/* For the connection, and again for the CONNACK. */
#define PATIENCE (10 * SECOND)
#define FORSAKING_PATIENCE (2 * SECOND)
/* Messages in flight from the far end; and to one that cannot say how many it takes. */
#define RECEIVE_MAX 16384
#define OLD_RECEIVE_MAX 64

struct attempt {
    enum dialect dialect;
    bool is_clean;
    int64_t patience;
    struct slice properties;
    struct mqtt_packet connack;
    bool was_cut; /* it was reached, and hung up with no answer */
};

void handshake_append_terms(struct buffer *properties, struct slice hello, uint16_t receive_max)
{
    const struct mqtt_property terms[] = {
        {MQTT_SESSION_EXPIRY, .number = UINT32_MAX},
        {MQTT_REQUEST_PROBLEM_INFORMATION, .number = 1},
        {MQTT_RECEIVE_MAXIMUM, .number = receive_max},
        {MQTT_USER_PROPERTY, .name = SLICE(PEER_HELLO_PROPERTY), .text = hello},
    };
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        mqtt_property_append(properties, terms[i]);
}

static void append_own_terms(const struct dial *dial, struct buffer *properties)
{
    const struct link_spec *spec = link_spec(dial->link);
    struct hello own = {
        .hub = *dial->hub, .takes_personal = spec->takes_personal, .sends = spec->out};
    snprintf(own.link, sizeof own.link, "%s", dial->link->name);
    struct buffer hello = {0};
    hello_write(&own, &hello);
    handshake_append_terms(properties, buffer_slice(&hello), RECEIVE_MAX);
    buffer_free(&hello);
}

static struct line *reach(const struct dial *dial, int64_t patience, struct error *err)
{
    const struct link_spec *spec = link_spec(dial->link);
    const char *path = getenv("SSL_CERT_FILE");
    struct line_options options = {
        spec->address,     spec->has_tls,     path && *path ? path : NULL,
        spec->authorities, spec->certificate, spec->key,
        patience,          dial->interrupter};
    struct line *line = line_open(&options, err);
    if (!line)
        error_format_prefix(err, "cannot reach %s", spec->address);
    return line;
}

static void add_connect(struct channel *far, const struct dial *dial, const struct attempt *attempt)
{
    const struct link_spec *spec = link_spec(dial->link);
    char *client_id = link_client_id(dial->link, dial->hub);
    far->version = attempt->dialect == DIALECT_5 ? MQTT_5 : MQTT_3_1_1;
    struct mqtt_connect connect = {.is_bridge = attempt->dialect == DIALECT_PRIVATE,
                                   .clean_start = attempt->is_clean,
                                   .keep_alive = spec->keep_alive,
                                   .client_id = slice_of(client_id)};
    /* Before MQTT 5, a password cannot come alone. */
    if (spec->username || (spec->password && far->version != MQTT_5))
        connect.username = slice_of(spec->username ? spec->username : "");
    if (spec->password)
        connect.password = slice_of(spec->password);
    channel_add(far, (struct mqtt_packet){MQTT_CONNECT, .properties = attempt->properties,
                                          .connect = connect});
    free(client_id);
}

static struct channel *log_in(const struct dial *dial, struct attempt *attempt, struct error *err)
{
    attempt->was_cut = false;
    struct line *line = reach(dial, attempt->patience, err);
    if (!line)
        return NULL;
    struct channel *far = channel_new("the far end", line, -1);
    struct mqtt_packet *connack = &attempt->connack;
    add_connect(far, dial, attempt);
    if (channel_await(far, dial->interrupter, clock_steady() + attempt->patience, connack, err) < 0)
        attempt->was_cut = err->code == ERROR_IO;
    else if (connack->reason != MQTT_SUCCESS)
        channel_explain(far, "refused the connection", connack->reason, connack->properties, err);
    else
        return far;
    if (attempt->was_cut)
        error_format(err, ERROR_IO, "the far end hung up without an answer: %s",
                     link_spec(dial->link)->has_tls
                         ? "it may be down, or want another \"tls_cert\""
                         : "it may be down, want mqtts://, or not be MQTT's port");
    channel_close(far);
    return NULL;
}

/* Some brokers hang up on a dialect that they lack. So does a proxy before a Weir that is down, and
 * that would drop the link's session if it came back to be asked in MQTT 3.1.1. So a hang-up is no
 * reason to leave a dialect that has worked. */
static struct channel *log_in_somehow(const struct dial *dial, struct attempt *attempt,
                                      bool is_wiped, struct error *err)
{
    const bool *speaks = link_spec(dial->link)->speaks;
    bool has_worked = dial->is_known && speaks[dial->dialect];
    for (enum dialect dialect = DIALECT_5; dialect < DIALECTS; dialect++) {
        if (!speaks[dialect])
            continue;
        attempt->dialect = dialect;
        attempt->is_clean = !dial->is_known && !(is_wiped && dialect != DIALECT_5);
        struct channel *far = log_in(dial, attempt, err);
        bool may_lack_it = attempt->was_cut && !(has_worked && dialect == dial->dialect);
        if (far || !(may_lack_it || err->code == ERROR_UNSUPPORTED))
            return far;
    }
    return NULL;
}

static struct far_terms terms_of(const struct attempt *attempt)
{
    struct slice said = attempt->connack.properties;
    bool is_5 = attempt->dialect == DIALECT_5;
    return (struct far_terms){
        .dialect = attempt->dialect,
        .is_weir = mqtt_property_user(said, SLICE(PEER_HELLO_PROPERTY)).data != NULL,
        .has_session = attempt->connack.session_present,
        .has_retain = mqtt_property_number(said, MQTT_RETAIN_AVAILABLE, true),
        .has_identifiers = mqtt_property_number(said, MQTT_SUBSCRIPTION_IDS_AVAILABLE, is_5),
        .qos_max = (uint8_t)mqtt_property_number(said, MQTT_MAXIMUM_QOS, 1),
        .receive_max = (uint16_t)mqtt_property_number(said, MQTT_RECEIVE_MAXIMUM,
                                                      is_5 ? UINT16_MAX : OLD_RECEIVE_MAX),
        .packet_max = mqtt_property_number(said, MQTT_MAXIMUM_PACKET_SIZE, UINT32_MAX),
    };
}

static int take_hello(const struct mqtt_packet *connack, struct buffer *out, struct error *err)
{
    struct slice text = mqtt_property_user(connack->properties, SLICE(PEER_HELLO_PROPERTY));
    if (!text.data) {
        hello_write(&(struct hello){.is_broker = true}, out);
        return 0;
    }
    struct hello hello;
    int result = hello_read(text, &hello, err);
    passages_free(&hello.sends);
    buffer_append_slice(out, text);
    return result;
}

struct channel *handshake_open(const struct dial *dial, struct far_terms *terms,
                               struct buffer *hello, struct error *err)
{
    struct buffer properties = {0};
    append_own_terms(dial, &properties);
    struct attempt attempt = {.patience = PATIENCE, .properties = buffer_slice(&properties)};
    struct channel *far = log_in_somehow(dial, &attempt, false, err);
    /* MQTT 3.1.1 keeps no session that starts clean. Beginning again with MQTT 5 also finds a far
     * end that was only just starting. */
    if (far && attempt.is_clean && attempt.dialect != DIALECT_5) {
        channel_close(far);
        far = log_in_somehow(dial, &attempt, true, err);
    }
    buffer_free(&properties);
    if (!far || take_hello(&attempt.connack, hello, err) < 0) {
        channel_close(far);
        return NULL;
    }
    *terms = terms_of(&attempt);
    channel_keep_alive(far, &attempt.connack, link_spec(dial->link)->keep_alive);
    return far;
}

void handshake_forsake(const struct dial *dial)
{
    struct attempt attempt = {dial->dialect, .is_clean = true, .patience = FORSAKING_PATIENCE};
    channel_close(log_in(dial, &attempt, &(struct error){0}));
}
