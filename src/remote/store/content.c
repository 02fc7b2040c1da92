#include "remote/store/content.h"

#include <inttypes.h>

int64_t upload_size(const struct store_upload *upload, struct error *err)
{
    return upload->file ? file_size(upload->file, err) : (int64_t)upload->bytes.length;
}

int upload_read(const struct store_upload *upload, void *data, size_t length, uint64_t offset,
                struct error *err)
{
    if (!upload->file) {
        if (length > 0)
            memcpy(data, upload->bytes.data + offset, length);
        return 0;
    }
    int64_t count = file_read(upload->file, data, length, offset, err);
    if (count >= 0 && (size_t)count < length)
        return error_set(err, ERROR_IO, "%s shrank while it was read", upload->file->path);
    return count < 0 ? -1 : 0;
}

int download_add(struct download *download, struct slice bytes, struct error *err)
{
    if (bytes.length > download->limit - download->received)
        return error_set(err, ERROR_TOO_LARGE, "it is larger than %" PRIu64 " bytes",
                         download->limit);
    if (!download->file)
        buffer_append_slice(download->buffer, bytes);
    else if (file_write(download->file, bytes, download->received, err) < 0)
        return -1;
    download->received += bytes.length;
    return 0;
}

int download_undo(struct download *download, struct error *err)
{
    uint64_t received = download->received;
    download->received = 0;
    if (download->file)
        return received > 0 ? file_truncate(download->file, 0, err) : 0;
    download->buffer->length -= received;
    return 0;
}

int download_fail_range(const struct download *download, struct error *err)
{
    return error_set(err, ERROR_INVALID, "it does not have %" PRIu64 " bytes from byte %" PRIu64,
                     download->limit, download->offset);
}
