/* Decides which of one stream's messages and rejects are a subject's. It goes by how the stream's
 * document reads them, and by what it has been shown, for the document may have changed since. So
 * show it the stream's rows first, then the log, and then the rejects. Not thread-safe. */
#pragma once

#include "contract/personal/footprint.h"
#include "log/redact.h"
#include "reading/batch.h"

struct claim;

/* The snapshot says which other streams there are. It and the part must outlive the claim. */
struct claim *claim_new(const struct snapshot *snapshot, const struct footprint_part *part);
void claim_free(struct claim *claim);

/* One of the subject's rows came from this record. */
void claim_note_row(struct claim *claim, log_position position);
/* The stream has this device, whoever's it is. */
void claim_note_device(struct claim *claim, struct slice device);
/* From now on, only what has been noted counts. */
void claim_narrow(struct claim *claim);

/* Of a LOG_MESSAGE or a posted record: whether any of it is the subject's. */
bool claim_covers_message(struct claim *claim, const struct log_record *record);
/* The same for log_redact. A message that has others' readings too is shortened if its format
 * allows, and is given `mark` as its `reference`, by which the same erasure knows it again. */
enum log_verdict claim_judge(struct claim *claim, struct log_record *record, log_position mark);
bool claim_covers_reject(struct claim *claim, const struct batch *rejects, size_t row);
