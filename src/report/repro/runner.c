/* Dispatches a module as case.h says, and checks its results.
 * Usage: ./runner [part of a device's name [module]]. Exit status: 0, right; 1, wrong; 125, could not be run. */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

/* So many elements in a row that have the same bits. */
struct run { uint32_t count; uint64_t bits; };
/* A buffer in set 0, and what it holds at first. Its size, and the width of an element, are in bytes. */
struct buffer { const char *name; uint32_t binding, uniform, size, width; const struct run *runs; };
struct range { uint64_t least, greatest; };
/* Evenly spaced values in one buffer. The bits of each must lie in one of the ranges. */
struct check { uint32_t buffer, offset, stride, count, width; uint64_t expected; int range_count; const struct range *ranges; };
/* From its start, in bytes, a buffer is out of bounds, and must stay as it is. */
struct guard { uint32_t buffer, start; };
struct constant { uint32_t id, width; uint64_t bits; };
#include "case.h"
enum { BUFFERS = sizeof buffers / sizeof *buffers, HANG_SECONDS = 30 };

/* The features of two extensions that are newer than many headers. */
struct feature { VkStructureType type; void *next; VkBool32 enabled; };

#define INFO(type, tag, ...) (&(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__})
#define CHECK(call) require(call, #call)

/* Set once the driver is given the shader. */
static int under_test;

static void require(VkResult result, const char *what) {
    if (result >= 0) return;
    fprintf(stderr, "%.*s failed: %d\n", (int)strcspn(what, "("), what, result);
    if (result == VK_ERROR_EXTENSION_NOT_PRESENT) fputs("the device lacks an extension that case.h asks for\n", stderr);
    int out_of_memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    exit(under_test && !out_of_memory ? 1 : 125);
}

static void broke(int number) {
    const char *text = number == SIGALRM ? "WRONG: the driver hangs\n" : "WRONG: the driver crashed\n";
    if (write(STDOUT_FILENO, text, strlen(text)) < 0) _exit(1);
    _exit(1);
}

static VkPhysicalDeviceVulkan12Features v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
static VkPhysicalDeviceVulkan11Features v11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &v12};
static VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &v11};
#define v10 features.features

/* Reads the device's features, and says whether the shader needs no others. */
static int suits(VkPhysicalDevice physical) {
    VkPhysicalDeviceSubgroupProperties subgroups = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceFloatControlsProperties controls = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES, .pNext = &subgroups};
    vkGetPhysicalDeviceProperties2(physical, INFO(VkPhysicalDeviceProperties2, PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &controls));
    vkGetPhysicalDeviceFeatures2(physical, &features);
    return NEEDS;
}

static VkPhysicalDevice choose(const char *name) {
    VkInstance instance;
    VkApplicationInfo *application = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2);
    CHECK(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL, &instance));
    VkPhysicalDevice devices[32];
    uint32_t count = 32;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, devices));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (properties.apiVersion < VK_API_VERSION_1_2 || !strstr(properties.deviceName, name) || !suits(devices[i])) continue;
        printf("device: %s\n", properties.deviceName);
        return devices[i];
    }
    fprintf(stderr, "no Vulkan 1.2 device with \"%s\" in its name has what NEEDS in case.h lists\n", name);
    exit(125);
}

static VkDevice open_device(VkPhysicalDevice physical, uint32_t *family) {
    VkQueueFamilyProperties families[32];
    uint32_t count = 32;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (*family = 0; *family + 1 < count && !(families[*family].queueFlags & VK_QUEUE_COMPUTE_BIT);) ++*family;

    v10.robustBufferAccess = ROBUST;
    const char *extensions[2];
    uint32_t used = 0;
    struct feature maintenance8 = {1000574000, features.pNext, VK_TRUE};
    if (MAINTENANCE8) features.pNext = &maintenance8, extensions[used++] = "VK_KHR_maintenance8";
    struct feature controls2 = {1000528000, features.pNext, VK_TRUE};
    if (FLOAT_CONTROLS2) features.pNext = &controls2, extensions[used++] = "VK_KHR_shader_float_controls2";

    VkDevice device;
    VkDeviceQueueCreateInfo *queue = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = *family, .queueCount = 1, .pQueuePriorities = &(float){1});
    CHECK(vkCreateDevice(physical, INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = &features, .queueCreateInfoCount = 1,
        .pQueueCreateInfos = queue, .enabledExtensionCount = used, .ppEnabledExtensionNames = extensions), NULL, &device));
    return device;
}

static VkDescriptorType descriptor_type(const struct buffer *spec) {
    return spec->uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

static void fill(char *bytes, const struct buffer *spec) {
    const struct run *run = spec->runs;
    for (uint32_t at = 0; at < spec->size; run++)
        for (uint32_t i = 0; i < run->count; i++, at += spec->width) memcpy(bytes + at, &run->bits, spec->width);
}

/* Makes, fills and binds one buffer. */
static char *bind_buffer(VkPhysicalDevice physical, VkDevice device, VkDescriptorSet set, const struct buffer *spec) {
    VkBuffer buffer;
    CHECK(vkCreateBuffer(device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = spec->size,
        .usage = spec->uniform ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT), NULL, &buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(physical, &kinds);
    uint32_t kind = 0, shared = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    while (!(needs.memoryTypeBits >> kind & 1) || (kinds.memoryTypes[kind].propertyFlags & shared) != shared) kind++;
    VkDeviceMemory memory;
    void *bytes;
    CHECK(vkAllocateMemory(device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size,
        .memoryTypeIndex = kind), NULL, &memory));
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &bytes));
    fill(bytes, spec);
    vkUpdateDescriptorSets(device, 1, INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set,
        .dstBinding = spec->binding, .descriptorCount = 1, .descriptorType = descriptor_type(spec),
        .pBufferInfo = &(VkDescriptorBufferInfo){buffer, 0, VK_WHOLE_SIZE}), 0, NULL);
    return bytes;
}

static VkPipeline compile(VkDevice device, VkPipelineLayout layout, const char *path) {
    static uint32_t words[1 << 22];
    FILE *file = fopen(path, "rb");
    if (!file) perror(path), exit(125);
    size_t size = fread(words, 1, sizeof words, file);
    fclose(file);
    VkSpecializationMapEntry entries[CONSTANTS + 1];
    uint64_t values[CONSTANTS + 1];
    for (int i = 0; i <= CONSTANTS; i++) {
        entries[i] = (VkSpecializationMapEntry){constants[i].id, i * sizeof *values, constants[i].width};
        values[i] = constants[i].bits;
    }
    VkShaderModule module;
    VkPipeline pipeline;
    CHECK(vkCreateShaderModule(device, INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = size,
        .pCode = words), NULL, &module));
    VkPipelineShaderStageCreateInfo *stage = INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main",
        .pSpecializationInfo = &(VkSpecializationInfo){CONSTANTS, entries, sizeof values, values});
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
        .stage = *stage, .layout = layout), NULL, &pipeline));
    return pipeline;
}

static void dispatch(VkDevice device, uint32_t family, VkPipeline pipeline, VkPipelineLayout layout, VkDescriptorSet set) {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkQueue queue;
    CHECK(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family), NULL, &pool));
    CHECK(vkAllocateCommandBuffers(device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool, .commandBufferCount = 1), &commands));
    CHECK(vkBeginCommandBuffer(commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = 0)));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    if (PUSH_BYTES) vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_BYTES, push);
    vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
    VkMemoryBarrier *to_host = INFO(VkMemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_HOST_READ_BIT);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, to_host, 0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(commands));
    vkGetDeviceQueue(device, family, 0, &queue);
    CHECK(vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue));
}

static int passes(const struct check *check, uint64_t bits) {
    for (int i = 0; i < check->range_count; i++)
        if (check->ranges[i].least <= bits && bits <= check->ranges[i].greatest) return 1;
    return 0;
}

/* Prints the first wrong value of a check, or the last if all are right. */
static int is_right(const struct check *check, const char *bytes) {
    const struct buffer *spec = &buffers[check->buffer];
    uint64_t got = 0, filler = 0;
    uint32_t at = 0;
    int right = 1, digits = 2 * (int)check->width;
    for (uint32_t i = 0; i < check->count && right; i++) {
        at = check->offset + i * check->stride;
        memcpy(&got, bytes + at, check->width);
        right = passes(check, got);
    }
    memset(&filler, FILLER, check->width);
    printf("%s: expected 0x%0*" PRIx64 ", got 0x%0*" PRIx64 " in %s[%" PRIu32 "]%s\n", right ? "right" : "WRONG", digits,
        check->expected, digits, got, spec->name, at / spec->width,
        !right && got == filler && check->width > 1 ? ", which is this program's filler: the result was never stored" : "");
    return right;
}

static int is_intact(const struct guard *guard, const char *bytes) {
    const struct buffer *spec = &buffers[guard->buffer];
    char *before = malloc(spec->size);
    if (!before) exit(125);
    fill(before, spec);
    uint32_t at = guard->start;
    while (at < spec->size && bytes[at] == before[at]) at++;
    free(before);
    if (at == spec->size) printf("right: nothing is written past the end of %s\n", spec->name);
    else printf("WRONG: %s[%" PRIu32 "] is written, which is past the end\n", spec->name, at / spec->width);
    return at == spec->size;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    uint32_t family;
    VkPhysicalDevice physical = choose(argc > 1 ? argv[1] : "");
    VkDevice device = open_device(physical, &family);

    VkDescriptorSetLayoutBinding bindings[BUFFERS];
    for (int i = 0; i < BUFFERS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){buffers[i].binding, descriptor_type(&buffers[i]), 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    CHECK(vkCreateDescriptorSetLayout(device, INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = BUFFERS, .pBindings = bindings), NULL, &set_layout));
    CHECK(vkCreatePipelineLayout(device, INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1, .pSetLayouts = &set_layout, .pushConstantRangeCount = PUSH_BYTES > 0,
        .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_BYTES}), NULL, &layout));
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, BUFFERS}, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, BUFFERS}};
    CHECK(vkCreateDescriptorPool(device, INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
        .poolSizeCount = 2, .pPoolSizes = sizes), NULL, &pool));
    CHECK(vkAllocateDescriptorSets(device, INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = pool, .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
    char *bytes[BUFFERS];
    for (int i = 0; i < BUFFERS; i++) bytes[i] = bind_buffer(physical, device, set, &buffers[i]);

    const int signals[] = {SIGALRM, SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) signal(signals[i], broke);
    alarm(HANG_SECONDS);
    under_test = 1;
    dispatch(device, family, compile(device, layout, argc > 2 ? argv[2] : "shader.spv"), layout, set);

    int right = 1;
    for (int i = 0; i < CHECKS; i++) right &= is_right(&checks[i], bytes[checks[i].buffer]);
    for (int i = 0; i < GUARDS; i++) right &= is_intact(&guards[i], bytes[guards[i].buffer]);
    /* A driver need not survive being torn down while its device is still open. */
    _exit(!right);
}
