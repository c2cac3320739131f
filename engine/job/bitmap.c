#include "base/tagged.h"
#include "job/engine.h"

const ef_bytes *ef_bitmap_encode(ef_engine *engine, const uint32_t *members, uint32_t count) {
  ef_buffer *reply = ef_reply_begin(engine);
  ef_buffer sized = {.arena = reply->arena};
  ef_put_bitmap(&sized, members, count);
  ef_cursor cursor = ef_cursor_over(ef_buffer_bytes(&sized));
  ef_tag_bytes(reply, ef_get_sized(&cursor));
  return ef_reply_end(engine);
}
