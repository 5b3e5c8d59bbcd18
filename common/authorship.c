#include <vecmond/authorship.h>
#include <vecmond/base.h>
#include <vecmond/text.h>

#include <fnmatch.h>

static bool matches(const char *const patterns[], size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], text, 0) == 0)
			return true;
	return false;
}

bool path_is_installed(const char *path)
{
	/* Container images often keep their program in /usr/src or /usr/local/bin: those are left.
	 */
	static const char *const places[] = {
		"/bin/*",
		"/sbin/*",
		"/lib/*",
		"/lib64/*",
		"/usr/bin/*",
		"/usr/sbin/*",
		"/usr/lib*",
		"/usr/share/*",
		"/usr/include/*",
		"/usr/src/debug/*",
		"/usr/local/lib*",
		"/usr/local/include/*",
		"/usr/local/cuda*",
		"/opt/intel/*",
		"/opt/nvidia/*",
		"/opt/rocm*",
		"/nix/store/*",
		"/rustc/*",
		"*/site-packages/*",
		"*/dist-packages/*",
		"*/lib/python3.*/*",
		"*/lib64/python3.*/*",
		"*/.cargo/registry/*",
		"*/include/c++/*",
		"*/lib/gcc/*",
		"*/lib/clang/*",
		"*/Eigen/src/*",
	};

	return matches(places, ARRAY_LEN(places), path);
}

bool path_is_interpreter(const char *path)
{
	static const char *const names[] = { "python", "python3*", "libpython3*" };

	return matches(names, ARRAY_LEN(names), text_base_name(path));
}

bool source_is_installed(const char *function, const char *file)
{
	static const char *const libraries[] = {
		"_start",   "__libc_*",	 "std::*",  "__gnu_cxx::*", "Eigen::*",
		"boost::*", "Kokkos::*", "arma::*", "tbb::*",	    "xsimd::*",
	};

	return matches(libraries, ARRAY_LEN(libraries), function) || path_is_installed(file);
}
