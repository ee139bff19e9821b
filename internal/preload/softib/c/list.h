/* Intrusive circular lists. A zeroed node is on no list. */
#ifndef SOFTIB_LIST_H
#define SOFTIB_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define container_of(member, type, field) ((type *)((char *)(member)-offsetof(type, field)))

/* Visits each node. The body may remove the current one, and no other. */
#define list_each(node, head)                                                                                \
	for (struct list *node = (head)->next, *following = node->next; node != (head);                      \
	     node = following, following = node->next)

struct list {
	struct list *next, *previous;
};

static inline void list_init(struct list *list)
{
	list->next = list->previous = list;
}

static inline bool list_empty(const struct list *list)
{
	return list->next == list;
}

static inline bool list_linked(const struct list *node)
{
	return node->next != NULL;
}

static inline void list_prepend(struct list *list, struct list *node)
{
	*node = (struct list){.next = list->next, .previous = list};
	list->next->previous = node;
	list->next = node;
}

static inline void list_append(struct list *list, struct list *node)
{
	list_prepend(list->previous, node);
}

static inline void list_remove(struct list *node)
{
	if (!list_linked(node))
		return;
	node->previous->next = node->next;
	node->next->previous = node->previous;
	*node = (struct list){0};
}

#endif
