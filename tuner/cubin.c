#include "tuner/cubin.h"

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* An instruction is 16 bytes, and its low 9 bits name the operation. cuobjdump shows the same from sm_75 to sm_120. */
enum { INSTRUCTION_BYTES = 16, OPCODE_MASK = 0x1ff };
enum { FFMA = 0x23, IDP = 0x26, DFMA = 0x2b, HFMA2 = 0x31, IMMA = 0x37, HMMA = 0x3c, BAR = 0x11d, BRA = 0x147 };

static bool read_at(Cubin cubin, uint64_t offset, void *value, size_t size)
{
    if (offset > cubin.length || size > cubin.length - offset)
        return false;
    memcpy(value, cubin.bytes + offset, size);
    return true;
}

static bool find_code(Cubin cubin, const char *symbol, Elf64_Shdr *section)
{
    static const char prefix[] = ".text.";
    Elf64_Ehdr header;
    Elf64_Shdr names;
    if (!cubin.bytes || !read_at(cubin, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_at(cubin, header.e_shoff + header.e_shstrndx * sizeof names, &names, sizeof names))
        return false;
    const size_t before = strlen(prefix), length = strlen(symbol) + 1;
    for (size_t i = 0; i < header.e_shnum && read_at(cubin, header.e_shoff + i * sizeof names, section, sizeof names);
         i++) {
        const uint64_t at = names.sh_offset + section->sh_name;
        if (at < cubin.length && before + length <= cubin.length - at && !memcmp(cubin.bytes + at, prefix, before) &&
            !memcmp(cubin.bytes + at + before, symbol, length))
            return true;
    }
    return false;
}

int cubin_unrolled(Cubin cubin, const char *symbol)
{
    Elf64_Shdr code;
    int run = 0, longest = 0;
    uint16_t low;
    if (!find_code(cubin, symbol, &code))
        return 0;
    for (uint64_t at = 0; at < code.sh_size && read_at(cubin, code.sh_offset + at, &low, sizeof low);
         at += INSTRUCTION_BYTES) {
        const int opcode = low & OPCODE_MASK;
        run += opcode == FFMA || opcode == IDP || opcode == DFMA || opcode == HFMA2 || opcode == IMMA || opcode == HMMA;
        longest = run > longest ? run : longest;
        run = opcode == BAR || opcode == BRA ? 0 : run;
    }
    return longest;
}
