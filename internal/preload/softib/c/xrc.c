/* XRC domains. One that is named by a file can be opened again, within the process. */
#include <fcntl.h>
#include <sys/stat.h>

#include "objects.h"

#define BOTH_ATTRIBUTES (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)

bool xrcd_same(const struct xrcd *a, const struct xrcd *b)
{
	return a == b || (a->inode && a->inode == b->inode && a->device == b->device);
}

static bool is_open(const struct xrcd *wanted)
{
	list_each(outer, &sib.contexts) {
		struct context *context = container_of(outer, struct context, object.node);

		list_each(node, &context->objects[KIND_XRCD])
			if (xrcd_same(container_of(node, struct xrcd, object.node), wanted))
				return true;
	}
	return false;
}

static int name_domain(struct xrcd *name, const struct ibv_xrcd_init_attr *attr)
{
	struct stat file;

	if (attr->comp_mask != BOTH_ATTRIBUTES)
		return EINVAL;
	if (attr->fd == -1)
		return attr->oflags & O_CREAT ? 0 : EINVAL;
	if (fstat(attr->fd, &file) != 0)
		return errno;
	name->device = file.st_dev;
	name->inode = file.st_ino;
	if (is_open(name))
		return attr->oflags & O_EXCL ? EINVAL : 0;
	return attr->oflags & O_CREAT ? 0 : EAGAIN;
}

struct ibv_xrcd *open_xrcd(struct ibv_context *handle, struct ibv_xrcd_init_attr *attr)
{
	struct xrcd name = {0};

	sib_lock();
	struct context *context = context_of(handle);
	int error = context ? name_domain(&name, attr) : EINVAL;
	struct xrcd *xrcd = error ? NULL : object_new(KIND_XRCD, sizeof(*xrcd), context);

	if (!xrcd)
		return sib_unlock_made(NULL, error ? error : ENOMEM);
	xrcd->verbs.context = handle;
	xrcd->device = name.device;
	xrcd->inode = name.inode;
	return sib_unlock_made(&xrcd->verbs, 0);
}

int close_xrcd(struct ibv_xrcd *handle)
{
	sib_lock();
	return sib_unlock_with(object_destroy(xrcd_of(handle), object_free));
}
