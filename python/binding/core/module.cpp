#include "python/binding/core/module.h"

#include <Python.h>

#include <deque>

#include "compute/runtime/device.h"
#include "penumbra/cause.h"

namespace penumbra::internal::python {
namespace {

/// A pass of an operator, with the names that Python gave it.
struct Bound {
  Signature signature;
  Operator::Pass single, wide;
  Interface interface;
};

struct Module {
  std::vector<Operator> operators;
  std::vector<Job> jobs;
  /// Python keeps the addresses of these.
  std::deque<Bound> bound;
  std::deque<PyMethodDef> methods;
  /// That of the last operator. A GPU reports its faults from a later call.
  Interface interface = Interface::penumbra;
};

Module& module() {
  static Module& only = *new Module;
  return only;
}

/// Python's name for an argument of the library's.
std::string python_name(std::string_view argument, Interface interface) {
  using Names = std::map<std::string_view, std::string_view>;
  static const Names own{{"positions", "vertices"}, {"fragments", "seen"}, {"intrinsics", "K"},
                         {"rotation", "R"},         {"translation", "t"},  {"saved_light", "save_light"}};
  static const Names drop_in{
      {"positions", "pos"}, {"faces", "tri"},   {"fragments", "rast"}, {"values", "attr"}, {"colors", "color"},
      {"texels", "tex"},    {"texture", "tex"}, {"coordinates", "uv"}, {"mipmaps", "mip"}, {"twins", "topology_hash"}};
  if (constexpr std::string_view options = "options."; argument.starts_with(options)) {
    argument.remove_prefix(options.size());
    if (constexpr std::string_view look = "look."; argument.starts_with(look)) argument.remove_prefix(look.size());
    argument = argument.substr(0, argument.find('.'));
  }
  argument.remove_prefix(argument.rfind('.') + 1);
  const Names& names = interface == Interface::nvdiffrast ? drop_in : own;
  return std::string(names.contains(argument) ? names.at(argument) : argument);
}

void raise(PyObject* type, const std::string& message) {
  // A file's name need not be UTF-8, and a message must be fit to print.
  if (PyObject* text = PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace")) {
    PyErr_SetObject(type, text);
    Py_DecRef(text);
  }
}

/// Calls `action`, and turns what it throws into Python's exception. It may change `interface`.
template <class Action>
PyObject* guarded(const Interface& interface, const Action& action) {
  try {
    return action().share();
  } catch (const PythonError&) {
    if (PyErr_Occurred() == nullptr) raise(PyExc_RuntimeError, "PyTorch could not allocate memory for another thread");
  } catch (const TypeError& error) {
    raise(PyExc_TypeError, error.what());
  } catch (const ValueError& error) {
    raise(PyExc_ValueError, error.what());
  } catch (const ArgumentError& error) {
    Notice notice = error.notice();
    notice.argument = python_name(notice.argument, interface);
    raise(PyExc_ValueError, notice.message());
  } catch (const Error& error) {
    const bool memory = error.notice().cause == Cause::out_of_memory;
    const bool is_outside = error.notice().cause == Cause::file_outside_assets;
    raise(memory ? torch()["OutOfMemoryError"].get() : PyExc_RuntimeError,
          error.notice().message() +
              (is_outside ? "; if you trust the mesh, allow that file's folder with assets=[...]" : ""));
  } catch (const std::bad_alloc&) {
    raise(torch()["OutOfMemoryError"].get(), "the host is out of memory");
  } catch (const std::exception& error) {
    raise(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

PyObject* run_operator(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
  const Bound& bound = *static_cast<const Bound*>(PyCapsule_GetPointer(self, nullptr));
  Interface interface = module().interface;
  return guarded(interface, [&] {
    if (count != std::ssize(bound.signature.arguments)) throw Error("internal: an operator got too few or too many");
    Call call(bound.signature, arguments, bound.wide != nullptr);
    throw_fault(call.device);
    interface = module().interface = bound.interface;
    (call.real == Type::float64 ? bound.wide : bound.single)(call);
    return call.results();
  });
}

PyObject* run_job(PyObject* self, PyObject* /*positional*/, PyObject* keywords) {
  const Job& job = *static_cast<const Job*>(PyCapsule_GetPointer(self, nullptr));
  const Interface interface = job.name == std::string_view("synchronize") ? module().interface : Interface::penumbra;
  return guarded(interface, [&] { return job.run(Keywords(Object::borrow(keywords))); });
}

/// A Python function that calls `function` with a capsule of `data`.
template <class Function>
Object python_function(const char* name, Function function, int convention, void* data) {
  const auto generic = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
  PyMethodDef& method = module().methods.emplace_back(PyMethodDef{name, generic, convention, nullptr});
  return Object::steal(PyCFunction_New(&method, Object::steal(PyCapsule_New(data, nullptr, nullptr)).get()));
}

std::vector<std::string> texts(const Value& sequence) {
  std::vector<std::string> all;
  for (const Value& item : sequence.items()) all.push_back(item.text());
  return all;
}

Object bind(const Keywords& given) {
  const std::string name = given["name"].text();
  const auto found = std::ranges::find(module().operators, name, &Operator::name);
  if (found == module().operators.end()) given["name"].refuse("the library has no operator " + name);
  const int order = given["order"].whole();
  if (order >= std::ssize(found->single) || found->single[order] == nullptr) return {};
  Bound& bound = module().bound.emplace_back(
      Bound{{texts(given["arguments"]), texts(given["results"]), given["compiled"].flag(), order > 0},
            found->single[order],
            found->wide[order],
            found->interface});
  return python_function(found->name, run_operator, METH_FASTCALL, &bound);
}

Object synchronize(const Keywords& given) {
  const Worker worker(given["gpu"].whole(-1), false);
  const Unlocked unlocked;
  worker.device().synchronize();
  return {};
}

Object empty_cache(const Keywords& /*given*/) {
  Worker::empty_cache();
  return {};
}

Object used_gpus(const Keywords& /*given*/) {
  std::vector<Object> ordinals;
  for (const int gpu : Worker::gpus()) ordinals.push_back(Object::whole(gpu));
  return Object::list(ordinals);
}

const Jobs core{{"bind", bind}, {"synchronize", synchronize}, {"empty_cache", empty_cache}, {"used_gpus", used_gpus}};

}  // namespace

Operators::Operators(std::initializer_list<Operator> operators) noexcept {
  module().operators.insert(module().operators.end(), operators);
}

Jobs::Jobs(std::initializer_list<Job> jobs) noexcept { module().jobs.insert(module().jobs.end(), jobs); }

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python looks this name up
PyMODINIT_FUNC PyInit__library() {
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "penumbra._library", nullptr, -1};
  return guarded(Interface::penumbra, [] {
    // Now, while no other thread can be waiting for the same.
    torch();
    Object made = Object::steal(PyModule_Create(&definition));
    for (Job& job : module().jobs) {
      const Object function = python_function(job.name, run_job, METH_VARARGS | METH_KEYWORDS, &job);
      if (PyModule_AddObjectRef(made.get(), job.name, function.get()) < 0) throw PythonError();
    }
    return made;
  });
}

}  // namespace penumbra::internal::python
