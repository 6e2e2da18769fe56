/* The registers and SPI flash of a ConnectX-3, as far as mstflint uses them. Preloaded into the real tool.
 *
 * mstflint reaches a card's registers through a window in PCI configuration space. Accesses to that window in the
 * file CX3_CONFIG end here, and nothing else is changed.
 *
 *   CX3_FLASH      the file that is the flash
 *   CX3_RUNNING    the version of the running firmware
 *   CX3_LOCKED     if not empty, another program holds the flash semaphore
 *   CX3_INTERRUPT  if not 0, SIGTERM comes at this write to the flash
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WINDOW_ADDRESS = 0x58, WINDOW_DATA = 0x5c };
enum {
    RUNNING_MAJOR = 0x1f064,
    RUNNING_MINOR = 0x1f068,
    HARDWARE_ID = 0xf0014,
    SEMAPHORE = 0xf03fc,
    SPI_COMMAND = 0xf0400,
    SPI_ADDRESS = 0xf0404,
    SPI_DATA = 0xf0410,
    REGISTER_SPACE = 0x100000,
};
enum { WITH_OPCODE = 1 << 2, WITH_ADDRESS = 1 << 3, WITH_DATA = 1 << 4, BUSY = 1 << 30 };
enum { PROGRAM = 0x02, READ = 0x03, ERASE_4K = 0x20, DUAL_READ = 0x3b, IDENTIFY = 0x9f, ERASE_64K = 0xd8 };
enum { FLASH_SIZE = 2 << 20, FLASH_ID = 0x20711500, CONNECTX3_A1 = 0x101f5, DATA_BYTES = 16 };

#define REGISTER(address) registers[(address) % REGISTER_SPACE / 4]

static uint32_t registers[REGISTER_SPACE / 4], selected;
static uint8_t *flash;
static struct stat config;
static long writes_until_interrupt;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        abort();
    return value;
}

__attribute__((constructor)) static void power_on(void)
{
    unsigned major, minor, patch;
    flash = mmap(NULL, FLASH_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, open(setting("CX3_FLASH"), O_RDWR), 0);
    if (flash == MAP_FAILED || stat(setting("CX3_CONFIG"), &config) ||
        sscanf(setting("CX3_RUNNING"), "%u.%u.%u", &major, &minor, &patch) != 3)
        abort();
    REGISTER(HARDWARE_ID) = CONNECTX3_A1;
    REGISTER(RUNNING_MAJOR) = major << 16;
    REGISTER(RUNNING_MINOR) = minor << 16 | patch;
    REGISTER(SEMAPHORE) = *setting("CX3_LOCKED") != '\0';
    writes_until_interrupt = atol(setting("CX3_INTERRUPT"));
}

static void erase(uint32_t position, uint32_t size)
{
    memset(flash + position / size * size, 0xff, size);
}

/* One step of an SPI transaction. The opcode and the position carry over from the steps before it. */
static void spi_step(uint32_t command)
{
    static uint32_t opcode, position;
    uint32_t *data = &REGISTER(SPI_DATA);
    unsigned count = 1u << (command >> 8 & 7);

    if (command & WITH_ADDRESS)
        position = REGISTER(SPI_ADDRESS) % FLASH_SIZE;
    if (command & WITH_OPCODE) {
        opcode = command >> 16 & 0xff;
        if (opcode == ERASE_4K || opcode == ERASE_64K)
            erase(position, opcode == ERASE_4K ? 4 << 10 : 64 << 10);
    }
    if (!(command & WITH_DATA))
        return;
    if (opcode != PROGRAM)
        memset(data, 0, DATA_BYTES);
    else if (--writes_until_interrupt == 0)
        raise(SIGTERM);
    if (opcode == IDENTIFY)
        data[0] = FLASH_ID;
    if (opcode != PROGRAM && opcode != READ && opcode != DUAL_READ)
        return;
    for (unsigned byte = 0; byte < count; byte++, position = (position + 1) % FLASH_SIZE) {
        unsigned shift = 24 - byte % 4 * 8;
        if (opcode == PROGRAM)
            flash[position] &= data[byte / 4] >> shift; /* programming can only clear bits */
        else
            data[byte / 4] |= (uint32_t)flash[position] << shift;
    }
}

static bool is_window(int file, size_t size, off64_t offset)
{
    struct stat status;
    return size == 4 && (offset == WINDOW_ADDRESS || offset == WINDOW_DATA) && !fstat(file, &status) &&
           status.st_dev == config.st_dev && status.st_ino == config.st_ino;
}

ssize_t pread64(int file, void *buffer, size_t size, off64_t offset)
{
    if (offset != WINDOW_DATA || !is_window(file, size, offset))
        return syscall(SYS_pread64, file, buffer, size, offset);
    memcpy(buffer, &REGISTER(selected), size);
    return size;
}

ssize_t pwrite64(int file, const void *buffer, size_t size, off64_t offset)
{
    uint32_t value;
    if (!is_window(file, size, offset))
        return syscall(SYS_pwrite64, file, buffer, size, offset);
    memcpy(&value, buffer, size);
    if (offset == WINDOW_ADDRESS) {
        selected = value;
    } else if (selected == SPI_COMMAND && value & BUSY) {
        spi_step(value);
        REGISTER(selected) = value & ~BUSY;
    } else {
        REGISTER(selected) = value;
    }
    return size;
}

ssize_t pread(int file, void *buffer, size_t size, off_t offset)
{
    return pread64(file, buffer, size, offset);
}

ssize_t pwrite(int file, const void *buffer, size_t size, off_t offset)
{
    return pwrite64(file, buffer, size, offset);
}
