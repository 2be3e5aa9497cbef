#include "runtime/report.h"

#include "runtime/context.h"

enum { MOST_LISTED = 8 };

static const char *const kinds[] = {[BLOCK_PLAIN] = "",
                                    [BLOCK_SVM] = " (SVM)",
                                    [BLOCK_PINNED] = " (pinned array)",
                                    [BLOCK_IMAGE] = " (image)"};

void lcl_report_largest(const Device *device, Text *text) {
  if (!device->context)
    return;
  const Block *largest[MOST_LISTED + 1];
  size_t listed = 0, unlisted = 0, unlisted_bytes = 0;
  LCL_EACH(link, &device->context->pool.live) {
    const Block *block = LCL_OWNER(link, Block, link);
    if (block->scratch || block->bytes == 0)
      continue;
    size_t place = listed++;
    for (; place > 0 && largest[place - 1]->bytes < block->bytes; place--)
      largest[place] = largest[place - 1];
    largest[place] = block;
    if (listed > MOST_LISTED) {
      unlisted++;
      unlisted_bytes += largest[--listed]->bytes;
    }
  }

  if (listed)
    lcl_text_add(text, "\nlargest live buffers:");
  for (size_t i = 0; i < listed; i++) {
    const Block *block = largest[i];
    lcl_text_add(text, "\n  %10s  %s%s  %s", lcl_show_size(block->bytes).chars,
                 lcl_show_layout(&block->layout).chars, kinds[block->kind],
                 block->origin.line
                     ? lcl_phrase("%s:%d", block->origin.file, block->origin.line).chars
                     : "the host application");
  }
  if (unlisted)
    lcl_text_add(text, "\n  %10s  in %zu more", lcl_show_size(unlisted_bytes).chars, unlisted);
}
