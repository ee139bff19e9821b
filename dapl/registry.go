package dapl

// #include "api.h"
// static DAT_RETURN list_providers(DAT_COUNT room, DAT_COUNT *n, DAT_PROVIDER_INFO *infos)
// {
// 	DAT_PROVIDER_INFO **list = calloc(room > 0 ? room : 1, sizeof(*list));
// 	if (!list)
// 		return DAT_CLASS_ERROR | DAT_INSUFFICIENT_RESOURCES;
// 	for (DAT_COUNT i = 0; i < room; i++)
// 		list[i] = &infos[i];
// 	DAT_RETURN code = DAT.registry_list_providers(room, n, list);
// 	free(list);
// 	return code;
// }
import "C"

import (
	"errors"
	"unsafe"
)

// ProviderInfo is an entry of the registry (DAT_PROVIDER_INFO).
type ProviderInfo struct {
	Name       string
	Version    Version
	ThreadSafe bool
}

// Version is a major and a minor version number.
type Version struct{ Major, Minor uint32 }

// Providers lists the registry's entries, including those whose library or device is missing.
func Providers() ([]ProviderInfo, error) {
	_, total, err := ListProviders(0)
	if err != nil && !errors.Is(err, ErrInvalidParameter) {
		return nil, err
	}
	if total <= 0 {
		return nil, nil
	}
	list, _, err := ListProviders(total)
	return list, err
}

// maxProviders bounds the memory that a listing takes.
const maxProviders = 1 << 16

// ListProviders lists at most room entries, and returns the count that libdat2 reported, which it
// also does with an error. Room for more than 65,536 counts as that many (dat_registry_list_providers).
func ListProviders(room int) (list []ProviderInfo, reported int, err error) {
	if err := Load(); err != nil {
		return nil, 0, err
	}
	room = min(room, maxProviders)
	infos := make([]C.DAT_PROVIDER_INFO, max(room, 0))
	var n C.DAT_COUNT
	code := C.list_providers(count(room), &n, unsafe.SliceData(infos))
	if err := check("dat_registry_list_providers", code); err != nil {
		return nil, int(n), err
	}
	for i := range min(int(n), room) {
		info := &infos[i]
		list = append(list, ProviderInfo{
			Name:       fixedString(&info.ia_name),
			Version:    Version{uint32(info.dapl_version_major), uint32(info.dapl_version_minor)},
			ThreadSafe: info.is_thread_safe != 0,
		})
	}
	return list, int(n), nil
}
