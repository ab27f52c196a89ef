/* A Vulkan driver that passes everything to lavapipe, and misbehaves as FAULT says. VERSION names its version;
 * one that ends in -gpu calls itself a GPU. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

enum { OP_EXT_INST = 12, OP_TYPE_VECTOR = 23, TRUNC = 3, FLOOR = 8 };

static PFN_vkGetDeviceProcAddr get_device_proc;
static PFN_vkCreateShaderModule create_module;
static PFN_vkCmdDispatch dispatch;
static PFN_vkGetPhysicalDeviceProperties2 get_properties;

static int is(const char *fault) { return getenv("FAULT") && !strcmp(getenv("FAULT"), fault); }

static void *lavapipe(const char *name) { return dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name); }

/* These faults strike only shaders that use Floor. */
static VkResult faulty_module(VkDevice device, const VkShaderModuleCreateInfo *info, const VkAllocationCallbacks *allocator, VkShaderModule *module) {
    uint32_t *words = memcpy(malloc(info->codeSize), info->pCode, info->codeSize);
    uint32_t vec4 = 0;
    for (size_t at = 5; at < info->codeSize / 4; at += words[at] >> 16) {
        if ((words[at] & 0xffff) == OP_TYPE_VECTOR && words[at + 3] == 4) vec4 = words[at + 1];
        if ((words[at] & 0xffff) != OP_EXT_INST || words[at + 4] != FLOOR) continue;
        if (is("crash")) abort();
        while (is("hang")) pause();
        if (is("truncates") || (is("truncates-vectors") && words[at + 1] == vec4)) words[at + 4] = TRUNC;
    }
    VkShaderModuleCreateInfo changed = *info;
    changed.pCode = words;
    VkResult result = create_module(device, &changed, allocator, module);
    free(words);
    return result;
}

static void faulty_dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    static unsigned calls;
    if (!is("idles") && (!is("flaky") || calls++ % 3)) dispatch(commands, x, y, z);
}

static VkResult lost_submit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence) { return VK_ERROR_DEVICE_LOST; }

static VkResult refused_pipeline(void) { return is("full") ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_ERROR_UNKNOWN; }

static void versioned_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
    get_properties(device, properties);
    for (VkPhysicalDeviceVulkan12Properties *next = properties->pNext; next; next = next->pNext)
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES && getenv("VERSION"))
            snprintf(next->driverInfo, sizeof next->driverInfo, "%s", getenv("VERSION"));
}

static PFN_vkGetPhysicalDeviceProperties get_basics;

static void typed_basics(VkPhysicalDevice device, VkPhysicalDeviceProperties *basics) {
    get_basics(device, basics);
    if (getenv("VERSION") && strstr(getenv("VERSION"), "-gpu")) basics->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

#define WRAP(wanted, saved, wrapper) \
    if (found && !strcmp(name, wanted)) return saved = (void *)found, (PFN_vkVoidFunction)wrapper

static PFN_vkVoidFunction device_proc(VkDevice device, const char *name) {
    PFN_vkVoidFunction found = get_device_proc(device, name);
    WRAP("vkCreateShaderModule", create_module, faulty_module);
    WRAP("vkCmdDispatch", dispatch, faulty_dispatch);
    if ((is("full") || is("refuses")) && !strcmp(name, "vkCreateComputePipelines")) return (PFN_vkVoidFunction)refused_pipeline;
    return is("lost") && !strcmp(name, "vkQueueSubmit") ? (PFN_vkVoidFunction)lost_submit : found;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkVoidFunction found = ((PFN_vkGetInstanceProcAddr)lavapipe("vk_icdGetInstanceProcAddr"))(instance, name);
    WRAP("vkGetDeviceProcAddr", get_device_proc, device_proc);
    WRAP("vkGetPhysicalDeviceProperties", get_basics, typed_basics);
    WRAP("vkGetPhysicalDeviceProperties2", get_properties, versioned_properties);
    return found;
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    if (*version > 5) *version = 5;
    return ((VkResult(*)(uint32_t *))lavapipe("vk_icdNegotiateLoaderICDInterfaceVersion"))(version);
}
