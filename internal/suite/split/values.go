package split

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/daplharness/dtestx/dapl"
)

// values are the arguments or the results of a call, on their way between the processes.
type values struct {
	JSON []json.RawMessage
	// Objects are those among the values, in order. JSON has an empty object in the place of each.
	Objects []reference
}

// reference names an object in the process that has it.
type reference struct {
	Handle dapl.Handle
	// Raw is true if it came from dapl.As, and so may be no object at all.
	Raw bool `json:",omitempty"`
	// Keys are those of a new memory region.
	Keys *dapl.Registration `json:",omitempty"`
}

// rewriter returns a replacement for a part of a value, or nil to have its own parts looked at.
type rewriter func(part any) any

// rewrite returns a copy of a value with some parts replaced. An address handle stays as it is, since it is only
// ever used in the process that made it.
func rewrite(value reflect.Value, replace rewriter) reflect.Value {
	kind := value.Kind()
	if kind == reflect.Pointer && value.IsNil() || value.Type() == reflect.TypeFor[dapl.AddressHandle]() {
		return value
	}
	if replacement := replace(value.Interface()); replacement != nil {
		return reflect.ValueOf(replacement)
	}
	copied := reflect.New(value.Type()).Elem()
	switch {
	case kind == reflect.Struct:
		for i := range value.NumField() {
			copied.Field(i).Set(rewrite(value.Field(i), replace))
		}
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Struct:
		for i := range value.Len() {
			copied = reflect.Append(copied, rewrite(value.Index(i), replace))
		}
	default:
		return value
	}
	return copied
}

// pack encodes values. refer names each object among them, and translate rewrites the rest.
func pack(all []reflect.Value, refer func(dapl.Object) reference, translate rewriter) (packed values) {
	for _, value := range all {
		packed.JSON = append(packed.JSON, Encode(rewrite(value, func(part any) any {
			if object, is := part.(dapl.Object); is {
				packed.Objects = append(packed.Objects, refer(object))
				return object
			}
			return translate(part)
		}).Interface()))
	}
	return packed
}

// unpack decodes values of those types. resolve gets an empty object for each reference, and returns the one to use.
func (v values) unpack(types []reflect.Type, resolve func(dapl.Object, reference) dapl.Object,
	translate rewriter) (all []reflect.Value) {
	objects := v.Objects
	for i, kind := range types {
		value := reflect.New(kind)
		check(json.Unmarshal(v.JSON[i], value.Interface()))
		all = append(all, rewrite(value.Elem(), func(part any) any {
			if empty, is := part.(dapl.Object); is {
				next := objects[0]
				objects = objects[1:]
				return resolve(empty, next)
			}
			return translate(part)
		}))
	}
	return all
}

func untranslated(any) any { return nil }

// failure is a call's error on its way. It is empty for a success.
type failure struct {
	DAT    *dapl.Error `json:",omitempty"`
	Closed bool        `json:",omitempty"`
	Other  string      `json:",omitempty"`
}

func failureOf(err error) failure {
	switch refusal, is := errors.AsType[*dapl.Error](err); {
	case err == nil || is:
		return failure{DAT: refusal}
	case errors.Is(err, dapl.ErrClosed):
		return failure{Closed: true}
	}
	return failure{Other: err.Error()}
}

func (f failure) err() error {
	switch {
	case f.DAT != nil:
		return f.DAT
	case f.Closed:
		return dapl.ErrClosed
	case f.Other != "":
		return errors.New(f.Other)
	}
	return nil
}

// Encode makes the body of a question or an answer.
func Encode[V any](value V) []byte {
	body, err := json.Marshal(value)
	check(err)
	return body
}

// Decode reads one.
func Decode[V any](body []byte) (value V) {
	check(json.Unmarshal(body, &value))
	return value
}

// check is for errors that only a mistake in this program can cause: both processes run the same one.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
