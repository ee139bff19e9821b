package dapl

// #include "api.h"
// #define dat_extension_op DAT.extension_op
// static DAT_RETURN open_query(char *name, handle *h, DAT_IA_ATTR *attr, DAT_PROVIDER_ATTR *provider)
// { return dat_ib_open_query(name, h, DAT_IA_FIELD_ALL, attr, DAT_PROVIDER_FIELD_ALL, provider); }
// static DAT_RETURN close_query(handle h) { return dat_ib_close_query(h); }
import "C"

import "github.com/daplharness/dtestx/internal/base/loadhook"

// OpenQueryIntoNull calls dat_ib_open_query with room for neither kind of attributes.
func (Misuse) OpenQueryIntoNull(name string) error {
	cName, err := registryName(name)
	if err != nil {
		return err
	}
	defer freeC(cName)
	var h C.handle
	return check("dat_ib_open_query", C.open_query(cName, &h, nil, nil))
}

// OpenQuery returns an adapter's attributes without the cost of opening it: no connection manager is
// started, so the address is not one to connect to (dat_ib_open_query, then dat_ib_close_query).
func OpenQuery(name string) (Attributes, error) {
	cName, err := registryName(name)
	if err != nil {
		return Attributes{}, err
	}
	defer freeC(cName)
	var h C.handle
	open := func(a *C.DAT_IA_ATTR, p *C.DAT_PROVIDER_ATTR) error {
		return check("dat_ib_open_query", C.open_query(cName, &h, a, p))
	}
	attributes, err := queryAttributes(AllIAFields, AllProviderFields, open)
	if err != nil {
		return attributes, err
	}
	loadhook.Opened()
	return attributes, check("dat_ib_close_query", C.close_query(h))
}
