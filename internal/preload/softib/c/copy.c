/*
 * Large copies into a ring. If the reader's core shares no cache with ours, each line that we write
 * must first be taken from it, and stores that go straight to memory are three times as fast. If it
 * does, they are slower. Threads move, so now and then both kinds are timed.
 */
#include "ring.h"

#ifdef __SSE2__
#include <emmintrin.h>

#define LARGE_COPY (16 * 1024)
#define COPIES_BETWEEN_TRIALS 64
/* Streaming slows the reader, so it must be this many times as fast for us. */
#define GAIN 2
/* The lead that one kind can gain, so that a trial which was interrupted changes nothing. */
#define LONGEST_LEAD 2

static unsigned copies;
static int lead_of_streaming;

static void stream(unsigned char *to, const unsigned char *from, size_t size)
{
	size_t done = -(uintptr_t)to % CACHE_LINE;

	memcpy(to, from, done);
	for (; size - done >= CACHE_LINE; done += CACHE_LINE)
#pragma GCC unroll 4
		for (size_t part = 0; part < CACHE_LINE; part += sizeof(__m128i))
			_mm_stream_si128((__m128i *)(to + done + part),
					 _mm_loadu_si128((const __m128i *)(from + done + part)));
	memcpy(to + done, from + done, size - done);
	_mm_sfence();
}

static void try_both(unsigned char *to, const unsigned char *from, size_t size)
{
	size_t half = size / 2;
	uint64_t began = sib_now();

	memcpy(to, from, half);
	sib_fence();
	uint64_t turned = sib_now();

	stream(to + half, from + half, size - half);
	lead_of_streaming += GAIN * (sib_now() - turned) < turned - began ? 1 : -1;
	lead_of_streaming = MAX(-LONGEST_LEAD, MIN(lead_of_streaming, LONGEST_LEAD));
}

void copy_to_ring(void *to, const void *from, size_t size)
{
	if (size >= LARGE_COPY && ++copies % COPIES_BETWEEN_TRIALS == 0)
		try_both(to, from, size);
	else if (size >= LARGE_COPY && lead_of_streaming > 0)
		stream(to, from, size);
	else
		memcpy(to, from, size);
}
#else
void copy_to_ring(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
}
#endif
