// Runs a command as a job, and prints how it ended and its log, through the protocol:
//
//	go run run.go echo hello
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	uri := strings.TrimSpace(string(must(exec.Command("rmgr", "uri").Output())))
	broker := must(net.Dial("unix", strings.TrimPrefix(uri, "unix:")))
	requests, replies := json.NewEncoder(broker), json.NewDecoder(broker)
	call := func(request object, result any) {
		reply := struct {
			Result any
			Error  *struct{ Message string }
		}{Result: result}
		must(0, requests.Encode(request))
		must(0, replies.Decode(&reply))
		if reply.Error != nil {
			log.Fatal(reply.Error.Message)
		}
	}

	var submitted struct {
		Ids    []int64
		Errors []struct{ Message string }
	}
	call(object{"op": "submit", "cwd": must(os.Getwd()), "environment": os.Environ(),
		"jobs": []object{{"command": os.Args[1:], "time": "1m"}}}, &submitted)
	for _, refusal := range submitted.Errors {
		log.Fatal(refusal.Message)
	}
	call(object{"op": "wait", "ids": submitted.Ids}, nil)
	var job struct{ State, Output string }
	call(object{"op": "show", "id": submitted.Ids[0]}, &job)
	output, _ := os.ReadFile(job.Output) // an empty log may be missing
	fmt.Printf("job %d %s\n%s", submitted.Ids[0], job.State, output)
	if job.State != "succeeded" {
		os.Exit(1)
	}
}
