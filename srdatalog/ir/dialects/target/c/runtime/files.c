// Rows in files. In the binary form, a number is 4 bytes, and a symbol its length and then itself.
#include "internal.h"

#include <errno.h>

// Returns a file's bytes, ending in a newline unless it is empty or `as_is`; or NULL.
static char *slurp(const char *path, size_t *length, bool as_is) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    long size = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    char *data = size < 0 ? NULL : allocate((size_t)size + 1);
    rewind(file);
    if (data && (*length = fread(data, 1, (size_t)size + 1, file)) != (size_t)size) {
        free(data);
        data = NULL;
    }
    fclose(file);
    if (data && size && !as_is && data[size - 1] != '\n') data[(*length)++] = '\n';
    return data;
}

// Each of these returns the end of the field that it read, or NULL.
static const char *read_number(const char *next, Value *value) {
    bool is_negative = *next == '-';
    const char *digits = next += is_negative;
    int64_t size = 0;
    for (; *next >= '0' && *next <= '9' && next - digits < 10; next++)
        size = size * 10 + (*next - '0');
    *value = (Value)(is_negative ? -size : size);
    return next > digits && size <= (int64_t)INT32_MAX + is_negative ? next : NULL;
}

static const char *read_symbol(const char *first, char delimiter, Value *value) {
    const char *next = first;
    while (*next != delimiter && *next != '\n') next++;
    *value = intern(first, (size_t)(next - first));
    return next;
}

static const char *read_line(Relation *relation, const char *next, char delimiter, Value *row) {
    const char blanks[] = {' ', delimiter, 0};
    if (next[strspn(next, blanks)] == '\n' && strcmp(relation->kinds, "s")) return NULL;
    for (int c = 0; c < relation->width; c++) {
        bool is_number = relation->kinds[c] == 'n';
        next = is_number ? read_number(next, &row[c]) : read_symbol(next, delimiter, &row[c]);
        if (!next || *next++ != (c == relation->width - 1 ? '\n' : delimiter)) return NULL;
    }
    insert_rows(relation, row, 1);
    return next;
}

bool read_text(Relation *relation, const char *path, char delimiter) {
    size_t length;
    char *data = slurp(path, &length, false);
    if (!data) return false;
    bool may_have_mark = length && (unsigned char)*data >= 0xEF;
    bool is_odd = may_have_mark || memchr(data, '\r', length) || memchr(data, 0, length);
    const char *next = is_odd ? NULL : data;
    Value *row = allocate(relation->width * sizeof(Value));
    while (next && next < data + length) next = read_line(relation, next, delimiter, row);
    bool is_plain = next != NULL;
    free(row);
    free(data);
    return is_plain;
}

void read_binary(Relation *relation, const char *path) {
    size_t length;
    char *data = slurp(path, &length, true);
    if (!data) stop("io", errno);
    Value *row = allocate(relation->width * sizeof(Value));
    for (const char *next = data; next < data + length; insert_rows(relation, row, 1))
        for (int c = 0; c < relation->width; c++) {
            memcpy(&row[c], next, sizeof(Value));
            next += sizeof(Value);
            if (relation->kinds[c] == 's') {
                size_t size = (uint32_t)row[c];
                row[c] = intern(next, size);
                next += size;
            }
        }
    free(row);
    free(data);
}

static struct {
    FILE *file;
    Form form;
    Text delimiter;
    bool checks_numbers;
    Flaws flaws;
    size_t used;
    char bytes[1 << 16];
} out;

static void drain(const void *bytes, size_t length) {
    if (fwrite(bytes, 1, length, out.file) != length) stop("io", errno);
}

static void put(const void *bytes, size_t length) {
    if (length > sizeof out.bytes - out.used) {
        drain(out.bytes, out.used);
        out.used = 0;
    }
    if (length > sizeof out.bytes) {
        drain(bytes, length);
    } else {
        memcpy(out.bytes + out.used, bytes, length);
        out.used += length;
    }
}

// The delimiter "::" also starts inside the field "a:".
static bool starts_delimiter(const char *next, const char *end) {
    const char *delimiter = out.delimiter.bytes;
    size_t length = out.delimiter.length, left = (size_t)(end - next);
    size_t inside = left < length ? left : length;
    return !memcmp(next, delimiter, inside) &&
           !memcmp(delimiter + inside, delimiter, length - inside);
}

static void check_bare(Text field) {
    const char first = *out.delimiter.bytes, *end = field.bytes + field.length;
    for (const char *next = field.bytes; next < end; next++) {
        if (*next > '\r' && *next != first) continue;
        out.flaws.has_nul |= !*next;
        out.flaws.splits |=
            *next == '\n' || *next == '\r' || (*next == first && starts_delimiter(next, end));
    }
}

static void put_quoted(Text symbol) {
    const char *next = symbol.bytes, *end = next + symbol.length;
    out.flaws.has_nul |= memchr(next, 0, symbol.length) != NULL;
    put("\"", 1);
    for (const char *quote; (quote = memchr(next, '"', (size_t)(end - next))); next = quote + 1) {
        put(next, (size_t)(quote - next));
        put("\"\"", 2);
    }
    put(next, (size_t)(end - next));
    put("\"", 1);
}

static void put_number(Value value) {
    char digits[12], *first = digits + sizeof digits;
    uint32_t size = value < 0 ? -(uint32_t)value : (uint32_t)value;
    do *--first = (char)('0' + size % 10);
    while (size /= 10);
    if (value < 0) *--first = '-';
    Text field = {first, (size_t)(digits + sizeof digits - first)};
    if (out.checks_numbers) check_bare(field);
    put(field.bytes, field.length);
}

static void put_value(char kind, Value value) {
    Text text = kind == 's' ? text_of(value) : (Text){"", 0};
    if (out.form == BINARY) {
        Value head = kind == 's' ? (Value)text.length : value;
        put(&head, sizeof head);
        put(text.bytes, text.length);
    } else if (kind == 'n') {
        put_number(value);
    } else if (!kind) {
        put("()", 2);
    } else if (out.form == QUOTED) {
        put_quoted(text);
    } else {
        check_bare(text);
        put(text.bytes, text.length);
    }
}

// Symbols are numbered as they came, so rows are sorted once more, by the rank of their text.
Flaws write_rows(Relation *relation, const char *path, Form form, const char *delimiter) {
    static Value *symbols, *rank;
    bool has_symbols = strchr(relation->kinds, 's');
    if (has_symbols && !symbols) {
        size_t count;
        symbols = symbols_in_order(&count);
        rank = allocate(count * sizeof(Value));
        for (size_t i = 0; i < count; i++) rank[symbols[i]] = (Value)i;
    }
    prepare(relation->indexes, true);
    Run run = relation->indexes->runs[0];
    if (has_symbols) run = rearrange(&run, relation, relation->indexes->order, rank);
    if (!(out.file = fopen(path, "ab"))) stop("io", errno);
    out.form = form;
    out.delimiter = (Text){delimiter, strlen(delimiter)};
    out.checks_numbers = form == BARE && strspn(delimiter, "-0123456789");
    out.flaws = (Flaws){false, false};
    for (const Value *value = run.rows; value < run.rows + run.count * relation->width;)
        for (int c = 0; c < relation->width; c++, value++) {
            char kind = relation->kinds[c];
            Text after = c == relation->width - 1 ? (Text){"\n", 1} : out.delimiter;
            put_value(kind, kind == 's' ? symbols[*value] : *value);
            if (form != BINARY) put(after.bytes, after.length);
        }
    drain(out.bytes, out.used);
    out.used = 0;
    if (fclose(out.file)) stop("io", errno);
    if (has_symbols) release(&run);
    return out.flaws;
}
