#pragma once

/* What TLS or WebSocket made of the bytes that it was given. */
enum layer_result {
    LAYER_CONTINUES,
    LAYER_ENDED,  /* the peer has said goodbye */
    LAYER_FAILED, /* the error says why */
};
