#include "driver/recheck/origins.h"

#include "core/support/search.h"

ByteOrigin origin_of(const Changes *changes, Span output)
{
    const Change *change = output.file ? changes_find(changes, output.file) : NULL;
    const size_t before = change ? VEC_PARTITION_POINT(written, change->written, written->begin <= output.begin) : 0;
    const SourceFile *file = change ? change->file : output.file;
    if (!before)
        return (ByteOrigin){.place = {file, output.begin, output.begin, true}};
    const Edit *edit = &change->edits.items[before - 1];
    const Span written = change->written.items[before - 1];
    if (output.begin < written.end)
        return (ByteOrigin){{file, edit->span.begin, edit->span.begin, true}, edit, output.begin - written.begin};
    const unsigned offset = edit->span.end + (output.begin - written.end);
    return (ByteOrigin){.place = {file, offset, offset, true}};
}

bool is_replaced(const Changes *changes, Span original)
{
    const Change *change = original.file ? changes_find(changes, original.file) : NULL;
    const size_t before = change ? VEC_PARTITION_POINT(edit, change->edits, edit->span.begin <= original.begin) : 0;
    return before && original.begin < change->edits.items[before - 1].span.end;
}
