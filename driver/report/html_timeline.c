/* The review page's picture of the stages over time. It shows order and overlap, not measured times. */
#include "driver/report/html.h"

enum { LABEL_WIDTH = 64, SLOT_WIDTH = 58, LANE_HEIGHT = 20, LANE_GAP = 8, LEAST_SLOTS = 6 };

static void add_label(Text *page, int top, const char *label)
{
    text_addf(page, "<text x=\"0\" y=\"%d\">%s</text>", top + 13, label);
}

static void add_box(Text *page, int top, int slot, int slots, const char *activity, int tile)
{
    const int left = LABEL_WIDTH + slot * SLOT_WIDTH, width = slots * SLOT_WIDTH - 2;
    text_addf(page, "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"3\"/>", activity, left, top,
              width, LANE_HEIGHT - 2);
    text_addf(page, "<text class=\"in\" x=\"%d\" y=\"%d\">%s %d</text>", left + width / 2, top + 13, activity, tile);
}

void html_add_timeline(Text *page, int stages)
{
    const int slots = stages + 2 > LEAST_SLOTS ? stages + 2 : LEAST_SLOTS;
    const int width = LABEL_WIDTH + slots * SLOT_WIDTH, height = (1 + stages) * LANE_HEIGHT + LANE_GAP;
    text_addf(page,
              "<figure><svg role=\"img\" aria-label=\"Copies and compute over time, with %d stages\" "
              "width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">",
              stages, width, height, width, height);
    add_label(page, 0, "before");
    for (int slot = 0; slot < slots; slot++)
        add_box(page, 0, slot, 1, slot % 2 ? "use" : "copy", slot / 2);
    for (int stage = 0; stage < stages; stage++) {
        const int top = LANE_GAP + (1 + stage) * LANE_HEIGHT;
        add_label(page, top, string_format(page->arena, "stage %d", stage));
        /* Tile t is used in slot t + 1, and its copy is issued as soon as its stage is free. */
        for (int tile = stage; tile + 1 < slots; tile += stages) {
            const int issued = tile + 2 > stages ? tile + 2 - stages : 0;
            add_box(page, top, issued, tile + 1 - issued, "copy", tile);
            add_box(page, top, tile + 1, 1, "use", tile);
        }
    }
    text_add(page, "</svg><figcaption>Tiles over time: order and overlap, not to scale.</figcaption></figure>\n");
}
