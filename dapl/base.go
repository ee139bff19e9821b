package dapl

import "unsafe"

// Every object type starts with its object, so a nil pointer converts to a nil *object.

func (ia *IA) base() *object   { return (*object)(unsafe.Pointer(ia)) }
func (pz *PZ) base() *object   { return (*object)(unsafe.Pointer(pz)) }
func (evd *EVD) base() *object { return (*object)(unsafe.Pointer(evd)) }
func (cno *CNO) base() *object { return (*object)(unsafe.Pointer(cno)) }
func (ep *EP) base() *object   { return (*object)(unsafe.Pointer(ep)) }
func (psp *PSP) base() *object { return (*object)(unsafe.Pointer(psp)) }
func (rsp *RSP) base() *object { return (*object)(unsafe.Pointer(rsp)) }
func (cr *CR) base() *object   { return (*object)(unsafe.Pointer(cr)) }
func (lmr *LMR) base() *object { return (*object)(unsafe.Pointer(lmr)) }
func (rmr *RMR) base() *object { return (*object)(unsafe.Pointer(rmr)) }
func (srq *SRQ) base() *object { return (*object)(unsafe.Pointer(srq)) }
