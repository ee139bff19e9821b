/*
 * QP and XRC SRQ numbers. A number alone says which process to send to. Blocks are handed out in
 * rotation, so a number comes back only after a million others.
 */
#include "process.h"

#define SHELF_BLOCKS 512

struct block {
	struct object *objects[SIB_BLOCK_NUMBERS];
	uint32_t index, taken, live;
};

static struct {
	struct block **shelves[SIB_BLOCKS / SHELF_BLOCKS];
	struct block *current;
} numbers;

static struct block **place_of(uint32_t index)
{
	struct block **shelf = index < SIB_BLOCKS ? numbers.shelves[index / SHELF_BLOCKS] : NULL;

	return shelf ? &shelf[index % SHELF_BLOCKS] : NULL;
}

static bool claim(uint32_t index)
{
	uint32_t *place = &sib.control->block_owners[index], owner = sib_load(place);

	if (owner && sib_load(&sib.control->members[token_slot(owner)].token) == owner &&
	    member_slot_is_held(token_slot(owner)))
		return false;
	return __atomic_compare_exchange_n(place, &owner, sib.token, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static struct block *new_block(void)
{
	for (int tries = 0; tries < SIB_BLOCKS; tries++) {
		/* The first block holds QP 0 and 1. */
		uint32_t index = 1 + sib_add(&sib.control->next_block, 1) % (SIB_BLOCKS - 1);
		struct block ***shelf = &numbers.shelves[index / SHELF_BLOCKS];

		if (!*shelf && !(*shelf = calloc(SHELF_BLOCKS, sizeof(**shelf))))
			return NULL;
		if (!claim(index))
			continue;
		struct block *block = calloc(1, sizeof(*block));
		if (block)
			block->index = index;
		return *place_of(index) = block;
	}
	return NULL;
}

static void drop_block(struct block *block)
{
	sib_store(&sib.control->block_owners[block->index], 0);
	*place_of(block->index) = NULL;
	free(block);
}

uint32_t number_take(struct object *object)
{
	if (!numbers.current && !(numbers.current = new_block()))
		return 0;
	struct block *block = numbers.current;
	uint32_t offset = block->taken++;

	block->objects[offset] = object;
	block->live++;
	if (block->taken == SIB_BLOCK_NUMBERS)
		numbers.current = NULL;
	return block->index * SIB_BLOCK_NUMBERS + offset;
}

void number_release(uint32_t number)
{
	struct block *block = *place_of(number / SIB_BLOCK_NUMBERS);

	block->objects[number % SIB_BLOCK_NUMBERS] = NULL;
	if (--block->live == 0 && block != numbers.current)
		drop_block(block);
}

struct object *number_find(uint32_t number)
{
	struct block **place = place_of(number / SIB_BLOCK_NUMBERS);

	return place && *place ? (*place)->objects[number % SIB_BLOCK_NUMBERS] : NULL;
}

uint32_t number_owner(uint32_t number)
{
	uint32_t index = number / SIB_BLOCK_NUMBERS;

	return index < SIB_BLOCKS ? sib_load(&sib.control->block_owners[index]) : 0;
}

void numbers_stop(void)
{
	if (numbers.current)
		drop_block(numbers.current);
	for (int i = 0; i < SIB_BLOCKS / SHELF_BLOCKS; i++)
		free(numbers.shelves[i]);
	numbers_forget();
}

void numbers_forget(void)
{
	memset(&numbers, 0, sizeof(numbers));
}
