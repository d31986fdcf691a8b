// The table of symbols, and the built-in functions that are not inline.
#include "internal.h"

#include <ctype.h>
#include <pthread.h>

enum { PAGE_BITS = 16, PAGE = 1 << PAGE_BITS };

// Pages never move, so threads read them without the lock. A slot holds a symbol plus 1, or 0.
static Text *pages[1 << (31 - PAGE_BITS)];
static struct Slot {
    uint32_t hash, symbol;
} *slots;
static size_t slot_count, symbol_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

Text text_of(Value symbol) { return pages[symbol >> PAGE_BITS][symbol % PAGE]; }

static void grow(void) {
    size_t count = slot_count ? 2 * slot_count : 1024;
    struct Slot *larger = allocate_zeros(count * sizeof *slots);
    for (size_t old = 0; old < slot_count; old++) {
        if (!slots[old].symbol) continue;
        size_t i = slots[old].hash & (count - 1);
        while (larger[i].symbol) i = (i + 1) & (count - 1);
        larger[i] = slots[old];
    }
    free(slots);
    slots = larger, slot_count = count;
}

static uint32_t add(const char *bytes, size_t length) {
    if (symbol_count == INT32_MAX) stop("memory", 0);
    Text **page = &pages[symbol_count >> PAGE_BITS];
    if (!*page) *page = allocate(PAGE * sizeof(Text));
    (*page)[symbol_count % PAGE] = (Text){memcpy(allocate(length), bytes, length), length};
    return (uint32_t)++symbol_count;
}

Value intern(const char *bytes, size_t length) {
    uint64_t mixed = length;
    for (size_t i = 0; i < length; i++)
        mixed = (mixed + (unsigned char)bytes[i]) * 0x9E3779B97F4A7C15u;
    uint32_t hash = (uint32_t)(mixed >> 32);
    pthread_mutex_lock(&lock);
    if (2 * symbol_count >= slot_count) grow();
    size_t i = hash & (slot_count - 1);
    for (; slots[i].symbol; i = (i + 1) & (slot_count - 1)) {
        if (slots[i].hash != hash) continue;
        Text known = text_of((Value)slots[i].symbol - 1);
        if (known.length == length && !memcmp(known.bytes, bytes, length)) break;
    }
    if (!slots[i].symbol) slots[i] = (struct Slot){hash, add(bytes, length)};
    Value symbol = (Value)slots[i].symbol - 1;
    pthread_mutex_unlock(&lock);
    return symbol;
}

void intern_all(const Text *symbols, size_t count) {
    for (size_t i = 0; i < count; i++) intern(symbols[i].bytes, symbols[i].length);
}

Value fn_symbol_order(Value a, Value b) {
    Text x = text_of(a), y = text_of(b);
    int order = memcmp(x.bytes, y.bytes, x.length < y.length ? x.length : y.length);
    return order ? (order > 0) - (order < 0) : (x.length > y.length) - (x.length < y.length);
}

static int by_text(const void *a, const void *b) {
    return fn_symbol_order(*(const Value *)a, *(const Value *)b);
}

Value *symbols_in_order(size_t *count) {
    Value *symbols = allocate(symbol_count * sizeof(Value));
    for (size_t i = 0; i < symbol_count; i++) symbols[i] = (Value)i;
    qsort(symbols, *count = symbol_count, sizeof(Value), by_text);
    return symbols;
}

static Value extreme(int count, const Value *symbols, Value direction) {
    Value best = symbols[0];
    for (int i = 1; i < count; i++)
        if (fn_symbol_order(symbols[i], best) == direction) best = symbols[i];
    return best;
}

Value fn_symbol_minimum(int count, const Value *symbols) { return extreme(count, symbols, -1); }
Value fn_symbol_maximum(int count, const Value *symbols) { return extreme(count, symbols, 1); }
Value fn_strlen(Value symbol) { return (Value)text_of(symbol).length; }

Value fn_cat(int count, const Value *symbols) {
    size_t length = 0;
    for (int i = 0; i < count; i++) length += text_of(symbols[i]).length;
    char *bytes = allocate(length), *next = bytes;
    for (int i = 0; i < count; i++) {
        Text part = text_of(symbols[i]);
        next = (char *)memcpy(next, part.bytes, part.length) + part.length;
    }
    Value joined = intern(bytes, length);
    free(bytes);
    return joined;
}

Value fn_substr(Value symbol, Value start, Value length) {
    Text text = text_of(symbol);
    if (start < 0 || (size_t)start >= text.length) return intern("", 0);
    size_t left = text.length - (size_t)start;
    return intern(text.bytes + start, length < 0 || (size_t)length > left ? left : (size_t)length);
}

Value fn_contains(Value needle, Value haystack) {
    Text part = text_of(needle), text = text_of(haystack);
    return !part.length || memmem(text.bytes, text.length, part.bytes, part.length);
}

Value fn_to_string(Value number) {
    char digits[12];
    return intern(digits, (size_t)snprintf(digits, sizeof digits, "%ld", (long)number));
}

// Returns 16, which is a digit in no base, for any other byte.
static int digit_of(unsigned char byte) {
    return isdigit(byte) ? byte - '0' : isxdigit(byte) ? tolower(byte) - 'a' + 10 : 16;
}

Value fn_to_number(int fault, Value symbol) {
    Text text = text_of(symbol);
    const unsigned char *next = (const unsigned char *)text.bytes, *end = next + text.length;
    while (next < end && isspace(*next)) next++;
    bool is_negative = next < end && *next == '-';
    next += is_negative || (next < end && *next == '+');
    if (next == end || !isdigit(*next)) return fail(fault);
    int base = 10;
    if (end - next > 2 && next[0] == '0' && (next[1] == 'x' || next[1] == 'b'))
        base = next[1] == 'x' ? 16 : 2, next += 2;
    int64_t size = 0;
    for (; next < end && digit_of(*next) < base; next++)
        if ((size = size * base + digit_of(*next)) > (int64_t)INT32_MAX + is_negative)
            return fail(fault);
    return (Value)(is_negative ? -size : size);
}

Value fn_power(Value base, Value exponent) {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
    Value result = 1;
    for (; exponent; exponent >>= 1, base = fn_multiply(base, base))
        if (exponent & 1) result = fn_multiply(result, base);
    return result;
}
