package worker

import "fmt"

// datSoname is the name by which the providers link libdat2.
const datSoname = "libdat2.so.2"

// checkPreloads is needed because the loader only warns of a library that it could not preload.
func checkPreloads(request Request) error {
	for _, library := range request.Preloads {
		if loadedFile(library) == "" {
			return fmt.Errorf("the loader did not preload %s; a static or set-user-ID binary cannot run the tests", library)
		}
	}
	return nil
}

// findMapped fails unless the libraries in use are the ones that were asked for.
func findMapped(request Request) (Mapped, error) {
	mapped := Mapped{Provider: loadedFile(request.Provider.Library), DATLibrary: loadedFile(datSoname)}
	if mapped.Provider == "" && request.Provider.Library != "" {
		return mapped, fmt.Errorf("%s opened, but not with %s: libdat2 used another library",
			request.Provider.Name, request.Provider.Library)
	}
	if request.DATLibrary == "" {
		return mapped, nil
	}
	wanted := loadedFile(request.DATLibrary)
	if wanted == "" || mapped.DATLibrary != "" && mapped.DATLibrary != wanted {
		return mapped, fmt.Errorf("the provider uses %s, not %s", mapped.DATLibrary, request.DATLibrary)
	}
	mapped.DATLibrary = wanted
	return mapped, nil
}
